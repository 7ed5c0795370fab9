//! Signs a run's seal with an SSH key.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use sealbench_record::seal::SEAL;
use sealbench_report::Exit;
use sealbench_signature::{Key, NAMESPACE, beside, fingerprint_in};

use super::Done;
use crate::failure::{Failure, printed};
use crate::screen::{BAD, GOOD, PLAIN, Text};
use crate::views::shell_word;
use crate::{files, runs};

#[derive(clap::Args)]
pub struct SignArgs {
    /// A run's folder, or a label for its latest run
    run: PathBuf,
    /// A private key in OpenSSH's format: Ed25519, ECDSA or RSA
    #[arg(long, value_name = "FILE")]
    key: PathBuf,
    /// Where the signature goes [default: RUN.sig, beside the run's folder]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

pub fn sign(args: &SignArgs) -> Done {
    let folder = runs::find(&args.run)?;
    let out = args.out.clone().unwrap_or_else(|| beside(folder.path()));
    let (mut text, run) = (Text::default(), folder.path().to_string_lossy());
    let verification = sealbench_report::verify(&folder, None)?;
    let (Some(seal), []) = (verification.seal, &verification.failures[..]) else {
        text.put(BAD, "not signed: ").line(format!("{run} does not verify"));
        verification.failures.iter().for_each(|failure| _ = text.line(format!("  - {failure}")));
        return printed(text.print()).map(|()| Exit::Failed);
    };
    let seal_file = folder.read(SEAL)?;
    if blake3::hash(&seal_file) != seal {
        return Err(Failure::Unfinished(format!("{run} changed while it was verified")));
    }

    let with_ssh_keygen = |error: sealbench_signature::Error| {
        let [key, seal, out] = [&args.key, &folder.file(SEAL), &out].map(|path| shell_word(path));
        let command = format!("ssh-keygen -Y sign -f {key} -n {NAMESPACE} < {seal} > {out}");
        Failure::input(error.to_string(), format!("ssh-keygen makes the same signature: {command}"))
    };
    let key = Key::read(&args.key).map_err(with_ssh_keygen)?;
    check_place(&out, &key)?;
    let key = unlock(key, &args.key).map_err(with_ssh_keygen)?;
    let signature = key.sign(&seal_file).map_err(with_ssh_keygen)?;
    let is_replaced = out.exists();
    files::replace(&out, signature.as_bytes()).map_err(|error| cannot_write(&out, error))?;

    let replaced = if is_replaced { ", in place of an earlier one by this key" } else { "" };
    text.put(GOOD, "signed: ").line(run).row("seal", seal.to_hex()).row("key", key.fingerprint());
    text.row("file", format!("{}{replaced}", out.display()));
    printed(text.print()).map(|()| Exit::Done)
}

/// Asks for the passphrase, where the key has one and someone is there to type it.
pub fn unlock(key: Key, path: &Path) -> Result<Key, sealbench_signature::Error> {
    if !(key.is_locked() && io::stdin().is_terminal()) {
        return Ok(key);
    }
    Text::default().put(PLAIN, format!("passphrase for {}: ", path.display())).print_to_stderr();
    key.unlock_from_terminal()
}

/// Only the same key's signature may be replaced, as after a run was resumed.
fn check_place(out: &Path, key: &Key) -> Result<(), Failure> {
    runs::check_outside_runs(out)?;
    let taken = if out.symlink_metadata().is_err() {
        return Ok(());
    } else {
        match fingerprint_in(out) {
            Ok(signer) if signer == key.fingerprint() => return Ok(()),
            Ok(signer) => format!("holds a signature by another key, {signer}"),
            Err(_) => "exists, and is no signature".into(),
        }
    };
    Err(Failure::input(format!("{} {taken}", out.display()), "name another file with --out"))
}

fn cannot_write(out: &Path, error: io::Error) -> Failure {
    Failure::input(
        format!("cannot write {}: {error}", out.display()),
        "name another file with --out",
    )
}
