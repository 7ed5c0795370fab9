//! Finds who signed a seal.

use std::io::ErrorKind;
use std::path::Path;

use jiff::Timestamp;
use sealbench_record::read_bounded;
use ssh_key::{HashAlg, PublicKey, SshSig};

use crate::{Error, MAX_KEY_MB, NAMESPACE, allowed};

#[derive(Debug, Clone)]
pub struct Signer {
    /// The names that the allowed-signers file gives the key.
    pub principals: String,
    /// `SHA256:…`, as `ssh-keygen -l` prints it.
    pub fingerprint: String,
}

impl Signer {
    /// Whether the two have a key or a name in common.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let is_others = |name| other.principals.split(',').any(|theirs| theirs == name);
        self.fingerprint == other.fingerprint || self.principals.split(',').any(is_others)
    }
}

/// Who signed these bytes of a `SEAL`. A signature has no date, so a key must be valid now.
pub fn check(signature: &Path, allowed_signers: &Path, seal_file: &[u8]) -> Result<Signer, Error> {
    let entries = allowed::read(allowed_signers)?;
    signer(&read(signature)?, &entries, allowed_signers, seal_file)
}

/// The same, for a signature that is kept as text, of any bytes.
pub fn check_text(signature: &str, allowed_signers: &Path, signed: &[u8]) -> Result<Signer, Error> {
    let entries = allowed::read(allowed_signers)?;
    let signature = SshSig::from_pem(signature).map_err(|_| Error::Wrong)?;
    signer(&signature, &entries, allowed_signers, signed)
}

/// Whether a file of allowed signers can be used at all.
pub fn check_signers(allowed_signers: &Path) -> Result<(), Error> {
    allowed::read(allowed_signers).map(drop)
}

fn signer(
    signature: &SshSig,
    entries: &[allowed::Entry],
    allowed_signers: &Path,
    signed: &[u8],
) -> Result<Signer, Error> {
    if signature.namespace() != NAMESPACE {
        return Err(Error::Namespace(signature.namespace().chars().take(60).collect()));
    }
    let (key, fingerprint) = (signature.public_key(), fingerprint_of(signature));
    let refuse =
        |why: &str| Error::NotAllowed { fingerprint: fingerprint.clone(), why: why.into() };
    if key.is_certificate() {
        return Err(refuse("comes as a certificate, and `cert-authority` is not supported"));
    }
    // The key is untrusted until it is found here, so nothing is computed with it before.
    let listed = Vec::from_iter(entries.iter().filter(|entry| entry.key.key_data() == key));
    let now = Timestamp::now();
    let Some(entry) = listed.iter().find(|entry| entry.objection(now).is_none()) else {
        let objection = listed.first().and_then(|entry| entry.objection(now));
        let unlisted = || format!("is not in {}", allowed_signers.display());
        return Err(refuse(&objection.unwrap_or_else(unlisted)));
    };
    PublicKey::verify(&entry.key, NAMESPACE, signed, signature).map_err(|_| Error::Wrong)?;
    Ok(Signer { principals: entry.principals.clone(), fingerprint })
}

/// The key that a signature file names as its maker. Nothing is verified.
pub fn fingerprint_in(signature: &Path) -> Result<String, Error> {
    read(signature).map(|signature| fingerprint_of(&signature))
}

fn fingerprint_of(signature: &SshSig) -> String {
    signature.public_key().fingerprint(HashAlg::Sha256).to_string()
}

fn read(path: &Path) -> Result<SshSig, Error> {
    let unreadable = |why: String| Error::Unreadable { path: path.into(), why };
    let bytes = read_bounded(path, MAX_KEY_MB).map_err(|error| match error.kind() {
        ErrorKind::NotFound => Error::Missing(path.into()),
        _ => unreadable(error.to_string()),
    })?;
    if !bytes.trim_ascii().starts_with(b"-----BEGIN SSH SIGNATURE-----") {
        return Err(unreadable("it does not begin with `-----BEGIN SSH SIGNATURE-----`".into()));
    }
    SshSig::from_pem(bytes.trim_ascii()).map_err(|error| unreadable(error.to_string()))
}
