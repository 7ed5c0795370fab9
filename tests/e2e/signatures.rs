use serde_json::json;
use ssh_key::private::Ed25519Keypair;
use ssh_key::{HashAlg, LineEnding, PrivateKey};

use crate::support::*;

fn key(seed: u8) -> PrivateKey {
    Ed25519Keypair::from_seed(&[seed; 32]).into()
}

fn public(seed: u8) -> String {
    key(seed).public_key().to_openssh().unwrap()
}

/// The runs `a` and `b`, the keys `key1` and `key2`, and `allowed`, which lists the first.
fn project() -> Project {
    let project = Project::new(&[]).rows([json!({"output": "Hello"})]);
    for (seed, run) in [(1, "a"), (2, "b")] {
        project.write(&format!("key{seed}"), key(seed).to_openssh(LineEnding::LF).unwrap());
        project.sealbench(&format!("import data.jsonl --out {run}")).exits(0);
    }
    project.file("allowed", format!("# the lab\n\nann@lab {} Ann's \"laptop\n", public(1)))
}

#[test]
fn a_signature_names_its_signer_and_holds_for_that_run_alone() {
    let project = project();
    project.sealbench("verify a --signers allowed").exits(1).says("not signed");
    let fingerprint = key(1).fingerprint(HashAlg::Sha256).to_string();
    project.sealbench("sign a/ --key key1").exits(0).says("a.sig").says(&fingerprint);
    project.sealbench("verify a --signers allowed").exits(0).says("ann@lab").says(&fingerprint);
    project
        .sealbench("verify b --signers allowed --signature a.sig")
        .exits(1)
        .says("not of this SEAL");
    project.sealbench("sign b --key key2").exits(0);
    project.sealbench("verify b --signers allowed").exits(1).says("is not in allowed");

    let for_git = key(1).sign("git", HashAlg::Sha512, project.read("a/SEAL").as_bytes()).unwrap();
    let cut = project.read("a.sig")[..100].to_owned();
    for (signature, why) in [
        (for_git.to_pem(LineEnding::LF).unwrap(), "namespace \"git\""),
        (cut, "not an SSH signature"),
        ("x".repeat(2 << 20), "larger than 1 MB"),
    ] {
        project.write("a.sig", signature);
        project.sealbench("verify a --signers allowed").exits(1).says(why);
    }
}

#[test]
fn options_narrow_what_a_key_may_sign() {
    let project = project();
    project.sealbench("sign a --key key1").exits(0);
    for (options, exit, said) in [
        (
            "Namespaces=\"git,seal*\",valid-after=\"20200101\",valid-before=\"29991231235959Z\"",
            0,
            "Ann Lee",
        ),
        ("namespaces=\"*,!sealbench\"", 1, "not allowed for the namespace"),
        ("valid-before=\"202001011200Z\"", 1, "expired at 2020-01-01T12:00:00Z"),
        ("valid-after=\"29990101Z\"", 1, "not valid until 2999"),
        ("cert-authority", 1, "not supported"),
        ("valid-before=\"2020\"", 2, "line 2: \"2020\" is not a time"),
        ("valid-until=\"20200101\"", 2, "not an option"),
        ("namespaces=git", 2, "double quotes"),
    ] {
        project.write(
            "allowed",
            format!("bob {}\r\n\"Ann Lee\"\t{options} {}\r\n", public(2), public(1)),
        );
        project.sealbench("verify a --signers allowed").exits(exit).says(said);
    }
    project.write("allowed", public(1));
    project.sealbench("verify a --signers allowed").exits(2).says("name must come first");
    project.sealbench("verify a --signers absent").exits(2);
}

#[test]
fn signing_spoils_neither_the_run_nor_another_s_file() {
    let project = project().file("key1.pub", public(1));
    let inside = project.command("sign . --key ../key1").current_dir(project.path("a")).output();
    assert!(inside.unwrap().status.success());
    let first = project.read("a.sig");
    project.sealbench("sign a --key key2").exits(2).says("by another key");
    project.sealbench("sign a --key key2 --out key1").exits(2).says("is no signature");
    project
        .sealbench("sign a --key key2 --out b/../a/mine.sig")
        .exits(2)
        .says("inside the sealed run");
    project.sealbench("sign a --key key2 --out second.sig").exits(0);
    project.sealbench("sign a --key key1").exits(0).says("in place of an earlier one");
    project.sealbench("sign a --key key1.pub").exits(2).says("ssh-keygen -Y sign -f key1.pub");
    assert_eq!(project.read("a.sig"), first);
    project.sealbench("verify a --signers allowed").exits(0);

    project.write("b/scores.jsonl", "{}\n");
    project.reseal("b");
    project.sealbench("sign b --key key1").exits(1).says("does not verify");
    assert!(!project.path("b.sig").exists());
}
