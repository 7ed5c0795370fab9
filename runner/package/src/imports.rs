//! Finds the files that a source may import, without running it.
//!
//! Imports inside functions count too. It may name files that do not exist, and it cannot see a
//! name that is computed: such a module has to be listed in the plugin's `files`.

use std::sync::LazyLock;

use regex::Regex;

use crate::{Language, path};

/// In both, comments and strings are matched so that what is in them is passed over.
static JAVASCRIPT: LazyLock<Regex> = LazyLock::new(|| {
    let import = r#"\b(?:from|import\s*\(?)\s*["'`](\.\.?/[^"'`\n]*)["'`]"#;
    let passed_over =
        r#"\\.|//[^\n]*|(?:^|[\s;,({])/\*(?s:.*?)\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"#;
    Regex::new(&format!("{import}|{passed_over}")).expect("it is a valid pattern")
});
static PYTHON: LazyLock<Regex> = LazyLock::new(|| {
    let import =
        r"(?:\bfrom[ \t]*([\w.]+)[ \t\\\n]*)?\bimport\b[ \t]*(\([^)]*\)|(?:\\\n|[^\n;#])*)";
    let long_strings = r#""""(?s:\\.|[^\\])*?"""|'''(?s:\\.|[^\\])*?'''"#;
    let passed_over = r#"#[^\n]*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"#;
    // What `from package import *` brings in.
    let exported = r"\b__all__\b[^=\n]*=\s*[\[(]([^\])]*)";
    Regex::new(&format!("{import}|{exported}|{long_strings}|{passed_over}"))
        .expect("it is a valid pattern")
});

/// Relative to the entry's folder, like `importer`.
pub fn candidates(language: Language, importer: &str, source: &str) -> Vec<String> {
    // Compiling a pattern takes longer than all the rest of loading a short script.
    if !["import", "from", "__all__"].iter().any(|word| source.contains(word)) {
        return Vec::new();
    }
    let (folder, source) =
        (path::parent(importer), &source.replace("\r\n", "\n").replace('\r', "\n"));
    match language {
        Language::JavaScript => JAVASCRIPT
            .captures_iter(source)
            .filter_map(|found| found.get(1))
            .flat_map(|name| javascript_files(&folder, name.as_str()))
            .filter(|name| Language::of_file(name) == Some(language))
            .collect(),
        Language::Python => PYTHON
            .captures_iter(source)
            .filter_map(|found| match found.get(3) {
                Some(exported) => importer.ends_with("__init__.py").then_some((".", exported)),
                None => Some((found.get(1).map_or("", |from| from.as_str()), found.get(2)?)),
            })
            .flat_map(|(from, names)| python_files(&folder, from, names.as_str()))
            .collect(),
    }
}

/// What a relative import may mean, in the order in which they are tried.
pub fn javascript_files(folder: &str, name: &str) -> [String; 4] {
    ["", ".js", ".mjs", "/index.js"].map(|ending| path::join(folder, &format!("{name}{ending}")))
}

/// For `from FROM import NAMES`, or `import NAMES`.
fn python_files(folder: &str, from: &str, names: &str) -> Vec<String> {
    let package = from.trim_start_matches('.');
    let base = match from.len() - package.len() {
        0 => String::new(),
        dots => path::join(folder, &"../".repeat(dots - 1)),
    };
    let lines = names.lines().map(|line| line.split('#').next().unwrap_or_default());
    let listed = lines.flat_map(|line| line.split(','));
    let mut files = Vec::new();
    for name in listed.filter_map(|one| {
        one.split(['(', ')', '\\', ' ', '\t', '"', '\'']).find(|word| !word.is_empty())
    }) {
        let is_name =
            |part: &&str| !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || c == '_');
        let mut module = base.clone();
        for part in package.split('.').chain(name.split('.')).filter(is_name) {
            module = path::join(&module, part);
            files.extend([format!("{module}.py"), format!("{module}/__init__.py")]);
        }
    }
    files
}

#[cfg(test)]
mod tests {
    use super::*;

    fn modules(language: Language, importer: &str, source: &str, ending: &str) -> Vec<String> {
        let found = candidates(language, importer, source).into_iter();
        let mut found = Vec::from_iter(
            found.filter(|name| !name.contains("__init__") && !name.contains("index")),
        );
        found.retain(|name| name.ends_with(ending) && !name.ends_with(&ending.repeat(2)));
        found.dedup();
        found
    }

    #[test]
    fn python_imports_are_found_however_they_are_written_and_not_in_comments_or_strings() {
        let source = "import a, b.c as d\r\nfrom e import (\n  f,  # why, g\n  h as i)\n# import no\n\
            '''\nimport no\n'''\nx = \"import no\"\ndef j():\n    from . import k; import l, \\\n m\n\
            from ..n import *\nimportant = 1";
        let expected =
            "a b b/c e e/f e e/h lib/k l m n".split(' ').map(|name| format!("{name}.py"));
        assert_eq!(modules(Language::Python, "lib/x.py", source, ".py"), Vec::from_iter(expected));
    }

    #[test]
    fn line_ends_and_a_package_s_exports_hide_no_import() {
        let source = "import a\rfrom b import c\r\n__all__ = [\r\n 'd', \"e\"]\r\n";
        assert_eq!(
            modules(Language::Python, "p/__init__.py", source, ".py"),
            ["a.py", "b.py", "b/c.py", "p/d.py", "p/e.py"]
        );
        let source = "const glob = `src/*.js`;\r\nimport './a.js';\r\n/** why */";
        assert_eq!(modules(Language::JavaScript, "x.js", source, ".js"), ["a.js"]);
    }

    #[test]
    fn javascript_imports_are_found_however_they_are_written_and_not_in_comments_or_strings() {
        let source = r#"import {a} from './a.js'; import "./b"; export * from"../c.js"
            // import "./no.js"
            /* import "./no.js" */ const s = "import './no.js'", fence = /```json\/*/;
            import x from "package"; const d = await import(`./d.js`); import j from "./data.json""#;
        let found = modules(Language::JavaScript, "lib/x.js", source, ".js");
        assert_eq!(found, ["lib/a.js", "lib/b.js", "c.js", "lib/d.js", "lib/data.json.js"]);
    }
}
