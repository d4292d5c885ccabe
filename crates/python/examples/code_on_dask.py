"""Code a chunked array on a Dask cluster. Run it as it is for a cluster on this machine."""

from typing import Any

import dask.array as da
import numpy as np
import scipy.sparse
import sparsid
from dask.distributed import Client
from numpy.typing import NDArray


def code_chunk(chunk: NDArray[Any], dictionary: sparsid.Dictionary, lam: float) -> Any:
    """Return a chunk's codes. Dask runs a task on each core, so each takes one thread."""
    return dictionary.lasso(chunk, lam, threads=1).coef


def lasso(client: Client, dictionary: sparsid.Dictionary, signals: da.Array, lam: float) -> Any:
    """Return the codes of `signals` as a lazy array whose chunks are CSR arrays."""
    # Each worker gets the dictionary once, and its threads share it and its Gram matrix.
    [shared] = client.scatter([dictionary], broadcast=True, hash=False)
    rows = signals.rechunk({1: -1})
    return rows.map_blocks(
        code_chunk,
        shared,
        lam,
        chunks=(rows.chunks[0], (len(dictionary),)),
        meta=scipy.sparse.csr_array((0, 0), dtype=dictionary.dtype),
    )


def main() -> None:
    """Code 100,000 random signals."""
    dictionary = sparsid.Dictionary(np.random.default_rng(0).normal(size=(256, 64)))
    signals = da.random.default_rng(1).normal(size=(100_000, 64), chunks=(10_000, 64))
    # For a real cluster: Client("tcp://SCHEDULER:8786"), with sparsid installed on its workers.
    with Client(host="127.0.0.1", dashboard_address=None) as client:
        codes = lasso(client, dictionary, signals, lam=15.0).compute()
    print(f"{codes.shape[0]} codes with {codes.nnz / codes.shape[0]:.1f} atoms each")


if __name__ == "__main__":
    main()
