//! A private key in OpenSSH's format.

use std::path::{Path, PathBuf};

use sealbench_record::read_bounded;
use ssh_key::{Algorithm, HashAlg, LineEnding, PrivateKey, PublicKey};

use crate::{Error, MAX_KEY_MB, NAMESPACE};

pub struct Key {
    path: PathBuf,
    private: PrivateKey,
}

impl Key {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let bytes = read_bounded(path, MAX_KEY_MB).map_err(|error| fault(path, error))?;
        let text = String::from_utf8_lossy(&bytes);
        if PublicKey::from_openssh(text.trim()).is_ok() {
            return Err(fault(path, "it is a public key, and sealbench does not ask an agent"));
        }
        let private = PrivateKey::from_openssh(text.trim())
            .map_err(|_| fault(path, "it is not a private key in OpenSSH's format"))?;
        match private.algorithm() {
            Algorithm::Ed25519 | Algorithm::Ecdsa { .. } | Algorithm::Rsa { .. } => {
                Ok(Self { path: path.into(), private })
            }
            Algorithm::SkEd25519 | Algorithm::SkEcdsaSha2NistP256 => {
                Err(fault(path, "it stands for a hardware key"))
            }
            other => Err(fault(path, format!("it is {other}, not Ed25519, ECDSA or RSA"))),
        }
    }

    pub fn is_locked(&self) -> bool {
        self.private.is_encrypted()
    }

    /// Reads the passphrase without showing it. The caller has asked for it.
    pub fn unlock_from_terminal(self) -> Result<Self, Error> {
        let passphrase = rpassword::read_password().map_err(|error| {
            fault(&self.path, format!("its passphrase cannot be read: {error}"))
        })?;
        match self.private.decrypt(passphrase) {
            Ok(private) => Ok(Self { private, ..self }),
            Err(ssh_key::Error::AlgorithmUnknown | ssh_key::Error::AlgorithmUnsupported { .. }) => {
                Err(fault(&self.path, "its cipher is not supported"))
            }
            Err(_) => Err(fault(&self.path, "the passphrase is wrong")),
        }
    }

    pub fn fingerprint(&self) -> String {
        self.private.fingerprint(HashAlg::Sha256).to_string()
    }

    /// The text of the signature file.
    pub fn sign(&self, seal_file: &[u8]) -> Result<String, Error> {
        if self.is_locked() {
            return Err(fault(
                &self.path,
                "it has a passphrase, and there is no terminal to ask on",
            ));
        }
        let signature = self.private.sign(NAMESPACE, HashAlg::Sha512, seal_file);
        signature.and_then(|made| made.to_pem(LineEnding::LF)).map_err(|why| fault(&self.path, why))
    }
}

fn fault(path: &Path, why: impl ToString) -> Error {
    Error::Key { path: path.into(), why: why.to_string() }
}
