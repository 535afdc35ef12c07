//! The copying kernels of x86-64. Callers promise two valid ranges that lie apart.

use std::arch::x86_64::{
    _mm_loadu_si128, _mm_sfence, _mm_stream_si128, _mm256_loadu_si256, _mm256_store_si256, _mm512_loadu_si512,
    _mm512_stream_si512,
};
use std::ptr;

const LINE: usize = 64;
const PAGE: usize = 4096;
/// Beyond this length `memcpy` bypasses the caches when it should.
const LONGEST_USUAL: usize = 1 << 20;

#[inline(never)]
pub(super) unsafe fn usual(from: *const u8, to: *mut u8, len: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        if len > LONGEST_USUAL {
            ptr::copy_nonoverlapping(from, to, len);
        } else if has_good_string_copy() && !stalls_string_copy(from, to) {
            string_copy(from, to, len);
        } else {
            vectors::<1>(from, to, len);
        }
    }
}

#[inline(always)]
unsafe fn string_copy(from: *const u8, to: *mut u8, len: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        std::arch::asm!(
            "rep movsb",
            inout("rcx") len => _,
            inout("rsi") from => _,
            inout("rdi") to => _,
            options(nostack, preserves_flags),
        );
    }
}

/// Zen 5 writes whole lines with that instruction, without fetching them from the core that read them last. But a Zen 3
/// that reads a ring with it can halve the writer's speed. AMD's CPUs have SSE4a, and AVX-512 from Zen 4 on.
#[inline(always)]
fn has_good_string_copy() -> bool {
    is_x86_feature_detected!("avx512f") || is_x86_feature_detected!("ermsb") && !is_x86_feature_detected!("sse4a")
}

/// The instruction, and glibc's `memcpy` with it, can take 16 times as long if the target starts a few bytes further
/// into its page than the source. That is common: `malloc` puts a large block 16 bytes into one.
#[inline(always)]
fn stalls_string_copy(from: *const u8, to: *mut u8) -> bool {
    (1..LINE).contains(&(to.addr().wrapping_sub(from.addr()) % PAGE))
}

/// Works through so many equal parts of the range side by side.
#[inline(always)]
pub(super) unsafe fn vectors<const STREAMS: usize>(from: *const u8, to: *mut u8, len: usize) {
    let lines = if is_x86_feature_detected!("avx") { vector_lines::<STREAMS> } else { ptr::copy_nonoverlapping };
    // SAFETY: the caller's promise, and the CPU has the instructions.
    unsafe { by_lines(lines, STREAMS, from, to, len) }
}

#[target_feature(enable = "avx")]
unsafe fn vector_lines<const STREAMS: usize>(from: *const u8, to: *mut u8, len: usize) {
    let part = len / STREAMS;
    for first in (0..part).step_by(LINE) {
        for at in (0..STREAMS).map(|stream| stream * part + first) {
            // SAFETY: the line lies in both ranges.
            unsafe {
                let halves = [at, at + 32].map(|at| (at, _mm256_loadu_si256(from.add(at).cast())));
                halves.into_iter().for_each(|(at, half)| _mm256_store_si256(to.add(at).cast(), half));
            }
        }
    }
}

#[inline(never)]
pub(super) unsafe fn uncached(from: *const u8, to: *mut u8, len: usize) {
    let lines = if is_x86_feature_detected!("avx512f") { uncached_lines } else { uncached_quarters };
    // SAFETY: the caller's promise, and the CPU has the instructions.
    unsafe {
        by_lines(lines, 1, from, to, len);
        // A release store does not order these stores.
        _mm_sfence();
    }
}

/// A twentieth faster than quarters.
#[target_feature(enable = "avx512f")]
unsafe fn uncached_lines(from: *const u8, to: *mut u8, len: usize) {
    for at in (0..len).step_by(LINE) {
        // SAFETY: the line lies in both ranges.
        unsafe { _mm512_stream_si512(to.add(at).cast(), _mm512_loadu_si512(from.add(at).cast())) }
    }
}

/// Loads come first, as one that shares its place in a page with an earlier store has to wait for it.
unsafe fn uncached_quarters(from: *const u8, to: *mut u8, len: usize) {
    for at in (0..len).step_by(LINE) {
        // SAFETY: the line lies in both ranges.
        unsafe {
            let quarters = [0, 16, 32, 48].map(|part| (at + part, _mm_loadu_si128(from.add(at + part).cast())));
            quarters.into_iter().for_each(|(at, quarter)| _mm_stream_si128(to.add(at).cast(), quarter));
        }
    }
}

/// Gives `lines` a multiple of `step` whole cache lines of the target, and copies the two ends.
#[inline(always)]
unsafe fn by_lines(lines: unsafe fn(*const u8, *mut u8, usize), step: usize, from: *const u8, to: *mut u8, len: usize) {
    let start = to.align_offset(LINE).min(len);
    let end = len - (len - start) % (step * LINE);
    // SAFETY: the three parts add up to `len`.
    unsafe {
        if start > 0 {
            ptr::copy_nonoverlapping(from, to, start);
        }
        lines(from.add(start), to.add(start), end - start);
        if end < len {
            ptr::copy_nonoverlapping(from.add(end), to.add(end), len - end);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::assert_copies_exactly;
    use super::*;

    #[test]
    fn caches_are_bypassed_without_avx_512_too() {
        // SAFETY: the ranges are valid and apart.
        assert_copies_exactly(|from, to, len| unsafe {
            by_lines(uncached_quarters, 1, from, to, len);
            _mm_sfence();
        });
    }

    #[test]
    fn the_string_instruction_copies_exactly_where_it_is_not_the_usual_kernel_too() {
        // SAFETY: the ranges are valid and apart.
        assert_copies_exactly(|from, to, len| unsafe { string_copy(from, to, len) });
    }

    #[test]
    fn only_a_target_slightly_further_into_its_page_stalls() {
        let stalls = |to| stalls_string_copy(ptr::without_provenance(8 * PAGE + 16), ptr::without_provenance_mut(to));
        assert_eq!([16, 32, 80, PAGE, 9 * PAGE + 24].map(stalls), [false, true, false, false, true]);
    }
}
