"""Writes a few valid files of each format into FOLDER/FORMAT, for the fuzzers to start from."""

import gzip
import struct
import sys
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse

folders = {name: Path(sys.argv[1], name) for name in ("mtx", "csv", "npy", "npz", "petsc", "triplets", "fxt")}
for folder in folders.values():
    folder.mkdir(parents=True, exist_ok=True)

a = np.arange(16.0).reshape(4, 4) % 5 / 2
for k, matrix in enumerate([a, a + a.T, a - a.T, (a + a.T).astype(int), a + 1j * (a - a.T)]):
    scipy.io.mmwrite(folders["mtx"] / f"array{k}", matrix)
    scipy.io.mmwrite(folders["mtx"] / f"sparse{k}", scipy.sparse.coo_matrix(matrix))
    np.save(folders["npy"] / f"{k}", np.asfortranarray(matrix) if k % 2 else matrix.astype(">c8"))
    np.savetxt(folders["csv"] / f"{k}", matrix, "%g", ",;\t |"[k], header="a b")
(folders["mtx"] / "vector").write_bytes(gzip.compress(b"%%MatrixMarket vector coordinate pattern general\r3 1\r2"))
for k, text in enumerate([",0,1\n0,1.5,2\n1,3,NA\n", 'T;;\r\n"x";y\r\n"1";2,5\r\n"2";1,234\r\n', "id,v\n1,05\n2,5\n"]):
    (folders["csv"] / f"labels{k}").write_text(text, "utf-16" if k == 1 else "utf-8")
np.savez_compressed(folders["npz"] / "dense", a)
np.savez(folders["npz"] / "several", A=a, b=np.arange(4), note="text")
sparse = scipy.sparse.coo_matrix(a)
for matrix in (sparse, sparse.tocsr(), sparse.tocsc(), sparse.todia(), sparse.tobsr((2, 2))):
    scipy.sparse.save_npz(folders["npz"] / matrix.format, matrix, compressed=False)
rows = sparse.tocsr()
for k, (integer, value) in enumerate([(">i4", ">f8"), (">i8", ">f8"), (">i4", ">c16")]):
    parts = [([1211216, 4, 4, rows.nnz, *np.diff(rows.indptr), *rows.indices], rows.data), ([1211214, 4], a[0])]
    parts += [([1211218, 2, 0, 1], []), ([1211216, 4, 4, -1], a)]
    objects = [np.array(head, integer).tobytes() + np.array(values, value).tobytes() for head, values in parts]
    (folders["petsc"] / f"{k}").write_bytes(b"".join(objects[: 2 + k]))
for k in range(3):  # the length decides whether columns are picked
    (folders["csv"] / f"named{k}").write_text('# title\nx,name,y,z\nm,-,s,s\n1.5,"a, b",2,1\n3,,4,0' + "\n" * k)
    (folders["triplets"] / f"named{k}").write_text("y,x,z\n1,2,1.5\n3,1,2e3\n2,2,-1" + "\n" * k)
    (folders["triplets"] / f"complex{k}").write_text("0 0 1 2\n5 1 0.5 -1\n1.0e+00 7 3 0" + "\n" * k)


def event(milliseconds, code, *numbers, text=""):
    padded = text.encode().ljust(-(-len(text) // 8) * 8, b"\0")
    head = (milliseconds * 10**6, 0, code << 8 | len(numbers) + len(padded) // 8 + 1)
    return struct.pack(f"<{3 + len(numbers)}q", *head, *numbers) + padded


notes = ["argument 61", "host 62", "scheduler 646d", "memory 9", "layout 64 1 2", "phase submission a", "wait"]
events = [event(1, 0x5203, 0, 0, 0, 0), *(event(2, 0x513C, text="startile-note " + note) for note in notes)]
for job in (1, 2):
    events += [event(3, 0x5113, job - 1, job), event(3, 0x511A, job, 0), event(4, 0x512B, job, 0, text="gemm")]
    events += [event(50 * job, 0x5102, job, 0, job - 1), event(50 * job, 0x513E, 0, 0, 0, 0, job << 32, 0, job)]
    events += [event(50 * job + 40, 0x5103, job), event(50 * job + 40, 0x5125, job)]
events += [event(5, 0x5133, 2, 0, 8, 1), event(45, 0x5134, 2, 0, 8, 1), event(6, 0x5113, 3, 4)]
events += [event(7, 0x512F, 4, 5, text="_startile_receipt"), event(8, 0x5205, 0, 1, 5, 8, 1), event(9, 0x521B, 0, 5)]
events += [event(150, 0x513C, text="startile-note kernel gemm mine cpu 2 1e9 1e6 0.08 1 64 simd 3")]
events += [event(151, 0x5203, 0, 0, 0, 0)]
block = b"".join(events)
(folders["fxt"] / "run").write_bytes(bytes(4) + struct.pack("<qII", 16 + len(block), 0x201, 0) + block)
