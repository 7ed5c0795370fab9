# A program that says each message back, unless the message asks for trouble.
echo $$ >>pids
while read -r request; do
  printf '%s\n' "$request" >>requests.jsonl
  message=${request#*'"message":"'}
  message=${message%%'"'*}
  case $request in
    '{"type":"start"}') echo '{}'; continue ;;
    *'"output":"wrong"'*) echo '{"verdict": {"passed": false, "reason": "it is wrong"}}'; continue ;;
    '{"type":"judge"'*) echo '{"verdict": true}'; continue ;;
  esac
  case $message in
    crash) sleep 600 & echo $! >>pids; echo 'out of cheese' >&2; exit 7 ;;
    hang) echo 'thinking hard' >&2; sleep 600 & echo $! >>pids; wait ;;
    babble) echo 'loading the index' ;;
    error) echo '{"text": null, "error": "no such customer"}' ;;
    blab) echo "using $MY_API_KEY" >&2; echo "{\"text\": \"$MY_API_KEY\", \"key\": \"$MY_API_KEY\"}" ;;
    *) echo "heard $message" >&2; echo "{\"text\": \"$message\"}" ;;
  esac
done
