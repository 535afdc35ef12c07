//! The text of PMI-1: lines of `key=value` words, and bytes spelt so that they can be such a value.

/// Bytes in one value. Slurm fails a job whose request exceeds 1024 characters, and a store's name may take 256.
const PIECE: usize = 320;
/// Ends every piece of a value but its last.
const MORE: char = '-';

/// The value of the word `key=value` in a line.
pub(super) fn field<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    line.split_ascii_whitespace().find_map(|word| word.strip_prefix(key)?.strip_prefix('='))
}

/// Spells bytes as one or more values, none of them empty.
pub(super) fn split(bytes: &[u8]) -> impl Iterator<Item = String> {
    let last = bytes.len().saturating_sub(1) / PIECE;
    (0..=last).map(move |index| {
        let digits = bytes[index * PIECE..].iter().take(PIECE).map(|byte| format!("{byte:02x}"));
        digits.chain([if index < last { MORE } else { '.' }.into()]).collect()
    })
}

/// Appends the bytes of a piece that [`split`] made, and says whether another follows.
pub(super) fn append(piece: &str, bytes: &mut Vec<u8>) -> Option<bool> {
    for pair in piece.strip_suffix([MORE, '.'])?.as_bytes().chunks(2) {
        let digit = |index| char::from(*pair.get(index)?).to_digit(16);
        bytes.push((digit(0)? * 16 + digit(1)?) as u8);
    }
    Some(piece.ends_with(MORE))
}
