//! The codes of errors.

/// The codes that the NIF API answers with.
pub(crate) const INVALID: i32 = libc::EINVAL;
pub(crate) const EXISTS: i32 = libc::EEXIST;

pub(in crate::sys) const NO_MEMORY: i32 = libc::ENOMEM;
pub(in crate::sys) const NOT_FOUND: i32 = libc::ENOENT;
pub(in crate::sys) const DENIED: i32 = libc::EACCES;
pub(in crate::sys) const IS_FOLDER: i32 = libc::EISDIR;
pub(in crate::sys) const NOT_FOLDER: i32 = libc::ENOTDIR;
pub(in crate::sys) const READ_ONLY: i32 = libc::EROFS;
pub(in crate::sys) const UNSUPPORTED: i32 = libc::ENOTSUP;
pub(in crate::sys) const TRANSFER_FAILED: i32 = libc::EIO;
pub(in crate::sys) const CONNECTING: i32 = libc::EINPROGRESS;
pub(in crate::sys) const NO_SUCH_OPTION: i32 = libc::ENOPROTOOPT;
pub(in crate::sys) const NO_SUCH_OPERATION: i32 = libc::EOPNOTSUPP;
#[cfg(target_os = "macos")]
pub(in crate::sys) const NO_SUCH_PROTOCOL: i32 = libc::EPROTONOSUPPORT;

macro_rules! names {
    ($($code:ident)*) => { &[$((libc::$code, stringify!($code))),*] };
}

pub(in crate::sys) const NAMES: &[(i32, &str)] = names!(
    E2BIG EACCES EADDRINUSE EADDRNOTAVAIL EAFNOSUPPORT EAGAIN EALREADY EBADF EBADMSG EBUSY
    ECONNABORTED ECONNREFUSED ECONNRESET EDEADLK EDESTADDRREQ EDOM EDQUOT EEXIST EFAULT EFBIG
    EHOSTDOWN EHOSTUNREACH EINPROGRESS EINTR EINVAL EIO EISCONN EISDIR ELOOP EMFILE EMLINK
    EMSGSIZE EMULTIHOP ENAMETOOLONG ENETDOWN ENETRESET ENETUNREACH ENFILE ENOBUFS ENODEV ENOENT
    ENOEXEC ENOLCK ENOLINK ENOMEM ENOPROTOOPT ENOSPC ENOSYS ENOTBLK ENOTCONN ENOTDIR ENOTEMPTY
    ENOTSOCK ENOTSUP ENOTTY ENXIO EOVERFLOW EPERM EPFNOSUPPORT EPIPE EPROTO EPROTONOSUPPORT
    EPROTOTYPE ERANGE EROFS ESHUTDOWN ESOCKTNOSUPPORT ESPIPE ESRCH ESTALE ETIMEDOUT ETXTBSY EXDEV
);
