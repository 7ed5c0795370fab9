# An MCP server over stdio, with a tool for each thing that a test needs to see.
echo $$ >>pids
count=0 tools=
for name in count env refuse invalid crash hang picture; do
  tools="$tools${tools:+,}{\"name\": \"$name\", \"inputSchema\": {\"type\": \"object\"}}"
done
reply() { echo "{\"jsonrpc\": \"2.0\", \"id\": $id, $1}"; }
say() { reply "\"result\": {\"content\": [{\"type\": \"text\", \"text\": \"$1\"}], \"isError\": ${2:-false}}"; }
while read -r request; do
  id=${request#*'"id":'}
  id=${id%%[!0-9]*}
  case $request in
    *'"initialize"'*) reply '"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "box", "version": "1"}}' ;;
    *'"tools/list"'*) reply "\"result\": {\"tools\": [$tools]}" ;;
    *'"count"'*) count=$((count + 1)); say $count ;;
    *'"env"'*) say "given=$GIVEN passed=$PASSED kept=$KEPT" ;;
    *'"refuse"'*) say 'the drawer is locked' true ;;
    *'"invalid"'*) reply '"error": {"code": -32602, "message": "which drawer?"}' ;;
    *'"picture"'*) reply '"result": {"content": [{"type": "image", "data": "AA==", "mimeType": "image/png"}]}' ;;
    *'"crash"'*) echo 'out of cheese' >&2; exit 7 ;;
    *'"hang"'*) sleep 600 & echo $! >>pids; wait ;;
  esac
done
