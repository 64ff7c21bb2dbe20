//! The system's errors as atoms.

use std::io;

use crate::heap::atom::Atom;
use crate::heap::term::Term;

/// The `file:posix()` or `inet:posix()` atom for an error.
pub(crate) fn reason(error: io::Error) -> Term<'static> {
    macro_rules! names {
        ($($code:ident)*) => { &[$((libc::$code, stringify!($code))),*] };
    }
    const NAMES: &[(i32, &str)] = names!(
        E2BIG EACCES EADDRINUSE EADDRNOTAVAIL EAFNOSUPPORT EAGAIN EALREADY EBADF EBADMSG EBUSY
        ECONNABORTED ECONNREFUSED ECONNRESET EDEADLK EDESTADDRREQ EDOM EDQUOT EEXIST EFAULT EFBIG
        EHOSTDOWN EHOSTUNREACH EINPROGRESS EINTR EINVAL EIO EISCONN EISDIR ELOOP EMFILE EMLINK
        EMSGSIZE EMULTIHOP ENAMETOOLONG ENETDOWN ENETRESET ENETUNREACH ENFILE ENOBUFS ENODEV ENOENT
        ENOEXEC ENOLCK ENOLINK ENOMEM ENOPROTOOPT ENOSPC ENOSYS ENOTBLK ENOTCONN ENOTDIR ENOTEMPTY
        ENOTSOCK ENOTSUP ENOTTY ENXIO EOVERFLOW EPERM EPFNOSUPPORT EPIPE EPROTO EPROTONOSUPPORT
        EPROTOTYPE ERANGE EROFS ESHUTDOWN ESOCKTNOSUPPORT ESPIPE ESRCH ESTALE ETIMEDOUT ETXTBSY EXDEV
    );
    let code = error.raw_os_error().unwrap_or(match error.kind() {
        io::ErrorKind::OutOfMemory => libc::ENOMEM,
        _ => libc::EINVAL,
    });
    let name = NAMES.iter().find(|row| row.0 == code);
    name.and_then(|row| Atom::new(&row.1.to_ascii_lowercase())).map_or(atom!(unknown), Atom::term)
}
