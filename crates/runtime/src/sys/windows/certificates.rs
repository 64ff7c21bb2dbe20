//! The store of the certificates that the system trusts.

use std::io;
use std::ptr::null;

use windows_sys::Win32::Security::Cryptography::{
    CertCloseStore, CertEnumCertificatesInStore, CertOpenSystemStoreW,
};

/// The DER of each.
pub(crate) fn roots() -> io::Result<Vec<Vec<u8>>> {
    let mut roots = Vec::new();
    // SAFETY: the name is a string. Each certificate is copied before the next call frees it.
    unsafe {
        let store = CertOpenSystemStoreW(0, windows_sys::w!("ROOT"));
        if store.is_null() {
            return Err(io::Error::last_os_error());
        }
        let mut previous = null();
        while let Some(next) = CertEnumCertificatesInStore(store, previous).as_ref() {
            roots.push(
                std::slice::from_raw_parts(next.pbCertEncoded, next.cbCertEncoded as usize)
                    .to_vec(),
            );
            previous = next;
        }
        CertCloseStore(store, 0);
    }
    Ok(roots)
}
