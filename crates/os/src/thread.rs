//! Telling threads apart in one instruction. A thread-local would cost a shared library a function call.

/// A nonzero number that no other live thread of this process has.
#[inline(always)]
pub fn identity() -> usize {
    let control_block: usize;
    // SAFETY: the ELF ABI keeps the thread's control block address here; reading it has no effect.
    unsafe {
        std::cfg_select! {
            target_arch = "x86_64" => {
                std::arch::asm!("mov {}, fs:0", out(reg) control_block, options(nostack, pure, readonly, preserves_flags));
            }
            target_arch = "aarch64" => {
                std::arch::asm!("mrs {}, tpidr_el0", out(reg) control_block, options(nostack, pure, nomem, preserves_flags));
            }
            _ => {
                control_block = libc::pthread_self() as usize;
            }
        }
    }
    control_block
}
