//! The C library's calls with positions of 64 bits, which glibc on 32-bit machines names apart.

#[cfg(not(target_env = "gnu"))]
pub(in crate::sys) use libc::{off_t, posix_fadvise, posix_fallocate, preadv2, sendfile, statvfs};
#[cfg(target_env = "gnu")]
pub(in crate::sys) use libc::{
    off64_t as off_t, posix_fadvise64 as posix_fadvise, posix_fallocate64 as posix_fallocate,
    preadv64v2 as preadv2, sendfile64 as sendfile, statvfs64 as statvfs,
};
