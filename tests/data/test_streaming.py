import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from basefit.config.schema import Dataset
from basefit.data.reading.source import row_blocks


def test_parquet_is_not_read_ahead_of_a_slow_model():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200_000, 2)), columns=["a", "b"])
    frame.to_parquet("rows.parquet", row_group_size=10_000)
    before, held = pa.total_allocated_bytes(), []
    for _ in row_blocks("rows.parquet", Dataset(), ["a"]):
        time.sleep(0.02)
        held.append(pa.total_allocated_bytes() - before)
    assert len(held) == 20 and max(held) < Path("rows.parquet").stat().st_size / 4


def test_the_blocks_of_a_partitioned_folder_have_its_columns_and_its_order():
    frame = pd.DataFrame({"a": np.arange(30.0), "year": np.repeat([2023, 2024], 15)})
    frame.to_parquet("rows", partition_cols=["year"], row_group_size=4, index=False)
    read = pd.concat(rows.frame for rows in row_blocks("rows", Dataset(), ["a"]))
    assert read.astype(float).to_numpy().tolist() == frame.to_numpy().tolist()
