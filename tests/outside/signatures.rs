//! Signatures go both ways between sealbench and the real `ssh-keygen`.

use std::fs::File;
use std::io::{Read, Write};
use std::process::Command;

use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{LocalModes, tcgetattr};
use serde_json::json;

use crate::support::*;

const VERIFY: &str = "ssh-keygen -Y verify -f allowed -I ann -n sealbench -s run.sig < run/SEAL";

#[track_caller]
fn shell(project: &Project, script: &str) {
    let mut shell = Command::new("sh");
    let ran = shell.args(["-ec", script]).current_dir(project.path("")).env_remove("SSH_AUTH_SOCK");
    let ran = ran.output().unwrap();
    assert!(ran.status.success(), "{script}: {}", String::from_utf8_lossy(&ran.stderr));
}

fn project_with_key(options: &str) -> Project {
    let project = Project::new(&[]).rows([json!({"output": "Hello"})]);
    project.sealbench("import data.jsonl --out run").exits(0);
    shell(
        &project,
        &format!("ssh-keygen -q -f key {options}; echo \"ann $(cat key.pub)\" > allowed"),
    );
    project
}

#[test]
fn each_accepts_the_other_s_signature_with_every_type_of_key() {
    for kind in
        ["ed25519", "ecdsa -b 256", "ecdsa -b 384", "ecdsa -b 521", "rsa -b 2048", "rsa -b 4096"]
    {
        let project = project_with_key(&format!("-N '' -t {kind}"));
        project.sealbench("sign run --key key").exits(0);
        shell(&project, VERIFY);
        for hash in ["sha512", "sha256"] {
            let sign = format!(
                "ssh-keygen -Y sign -f key -n sealbench -O hashalg={hash} < run/SEAL > run.sig"
            );
            shell(&project, &format!("{sign}; ssh-keygen -l -f key.pub > listed"));
            let listed = project.read("listed");
            project
                .sealbench("verify run --signers allowed")
                .exits(0)
                .says(listed.split(' ').nth(1).unwrap());
        }
    }
}

#[test]
fn a_signature_by_certificate_is_refused_with_the_reason() {
    let project = project_with_key("-N '' -t ed25519");
    shell(
        &project,
        "ssh-keygen -q -f ca -N '' -t ed25519; ssh-keygen -q -s ca -I ann -n ann key.pub
         echo \"ann cert-authority $(cat ca.pub)\" > allowed
         ssh-keygen -Y sign -f key-cert.pub -n sealbench < run/SEAL > run.sig",
    );
    shell(&project, VERIFY);
    project
        .sealbench("verify run --signers allowed")
        .exits(1)
        .says("`cert-authority` is not supported");
}

#[test]
fn a_passphrase_is_asked_for_on_the_terminal_and_not_shown() {
    let project = project_with_key("-N open-sesame -a 1 -t ed25519");
    project.sealbench("sign run --key key").exits(2).says("passphrase").says("ssh-keygen -Y sign");

    for (typed, said) in [("not-sesame\n", "passphrase is wrong"), ("open-sesame\n", "signed: ")] {
        let screen =
            openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        grantpt(&screen).and_then(|()| unlockpt(&screen)).unwrap();
        let name = ptsname(&screen, Vec::new()).unwrap().into_string().unwrap();
        let terminal = || File::options().read(true).write(true).open(&name).unwrap();
        let child = Command::new("setsid")
            .args([
                "--ctty",
                "--wait",
                env!("CARGO_BIN_EXE_sealbench"),
                "sign",
                "run",
                "--key",
                "key",
            ])
            .current_dir(project.path(""))
            .stdin(terminal())
            .stdout(terminal())
            .stderr(terminal())
            .spawn();
        let _process = Process::of(child.unwrap());
        let echoes = || tcgetattr(&screen).unwrap().local_modes.contains(LocalModes::ECHO);
        wait_for("the prompt", || (!echoes()).then_some(()));
        let (mut screen, mut shown) = (File::from(screen), String::new());
        screen.write_all(typed.as_bytes()).unwrap();
        // Linux ends the read with an error once the other side has closed.
        let _ = screen.read_to_string(&mut shown);
        assert_has(&shown, said);
        assert!(!shown.contains("sesame"), "{shown}");
    }
    shell(&project, VERIFY);
}
