"""Hashes of rows, by which a sample is drawn. Samples would change with them, so they never do."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from basefit.data.values.labels import fold


def row_hashes(frame: pd.DataFrame) -> np.ndarray:
    """A hash of each row's values, whatever their case and spacing, and whether 7 is a number or text."""
    hashes = np.zeros(len(frame), np.uint64)
    for _, values in frame.items():
        hashes = pd.util.hash_array(hashes + _codes(values) + np.uint64(1))
    return hashes


def _codes(values: pd.Series) -> np.ndarray:
    if values.dtype.kind == "i":
        return np.asarray(values.to_numpy().astype(np.uint64))
    if values.dtype.kind == "f":
        floats = np.nan_to_num(values.to_numpy(), nan=-0.5, posinf=np.inf, neginf=-np.inf)
        whole = (floats == np.floor(floats)) & (np.abs(floats) < 2**63)
        codes = np.where(whole, np.where(whole, floats, 0).astype(np.int64), floats.view(np.int64))
        return np.where(values.isna(), -(2**63), codes).astype(np.uint64)
    texts = pc.ascii_lower(pa.table({"": values}).column(0).cast(pa.large_string()).combine_chunks())
    texts = texts.fill_null("")
    odd = pc.or_(pc.invert(pc.ascii_is_printable(texts)), pc.match_substring(texts, "  "))
    if pc.any(odd).as_py():
        folded = pa.array(map(fold, texts.filter(odd).to_pylist()), texts.type)
        texts = pc.replace_with_mask(texts, odd, folded)
    codes = _text_codes(texts)
    rows = np.flatnonzero(pc.less(texts, ":").to_numpy(zero_copy_only=False))  # all that start as numbers do
    whole = pc.match_substring_regex(texts.take(rows), r"^-?[0-9]{1,18}(\.0+)?$")
    rows = rows[whole.to_numpy(zero_copy_only=False)]
    numbers = pc.replace_substring_regex(texts.take(rows), r"\.0+$", "").cast(pa.int64())
    codes[rows] = numbers.to_numpy().astype(np.uint64)
    codes[values.isna().to_numpy()] = 2**63
    return codes


def _text_codes(texts: pa.Array) -> np.ndarray:
    """Mixes eight bytes of every text at a time. As Python objects, they would cost more than reading."""
    _, offsets, content = texts.buffers()
    ends = np.frombuffer(offsets, np.int64)[texts.offset : texts.offset + len(texts) + 1]
    padded = content.to_pybytes() + bytes(8)
    words = np.ndarray(len(padded) - 7, "<u8", padded, strides=1)  # the one that starts at each byte
    starts, left = ends[:-1], np.diff(ends)
    codes, rows = pd.util.hash_array(left), np.arange(len(texts))
    while (going := left > 0).any():
        rows, starts, left = rows[going], starts[going], left[going]
        beyond = (64 - 8 * np.minimum(left, 8)).astype(np.uint64)
        codes[rows] = pd.util.hash_array(codes[rows] ^ (words[starts] << beyond))
        starts, left = starts + 8, left - 8
    return np.asarray(codes)
