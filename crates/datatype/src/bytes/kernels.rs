//! The ways to copy many bytes. On a CPU for which none is written, each is `memcpy`.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kernel {
    /// The best for data that is in a near cache.
    Usual,
    /// Four parts side by side, which keeps more lines under way from memory or from a far core.
    Interleaved,
    /// Stores that go straight to memory, and so wait for no other core.
    Uncached,
}

impl Kernel {
    pub const ALL: [Self; 3] = [Self::Usual, Self::Interleaved, Self::Uncached];

    /// # Safety
    /// As for [`std::ptr::copy_nonoverlapping`].
    #[inline(always)]
    pub unsafe fn copy(self, from: *const u8, to: *mut u8, len: usize) {
        std::cfg_select! {
            target_arch = "x86_64" => {
                let copy = match self {
                    Self::Usual => super::x86::usual,
                    Self::Interleaved => super::x86::vectors::<4>,
                    Self::Uncached => super::x86::uncached,
                };
            }
            _ => {
                let copy = std::ptr::copy_nonoverlapping;
            }
        }
        // SAFETY: the caller's promise.
        unsafe { copy(from, to, len) }
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::assert_copies_exactly;
    use super::*;

    #[test]
    fn every_kernel_copies_exactly() {
        for kernel in Kernel::ALL {
            // SAFETY: the ranges are valid and apart.
            assert_copies_exactly(|from, to, len| unsafe { kernel.copy(from, to, len) });
        }
    }
}
