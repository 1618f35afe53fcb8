"""Converted traces, made up for the tests, and a reader of the converter's own."""

from pathlib import Path


def write_records(path, records):
    text = "".join("".join(f"{field}: {value}\n" for field, value in record.items()) + "\n" for record in records)
    Path(path).write_text(text, errors="surrogateescape")


def read_records(path):
    blocks = Path(path).read_text().split("\n\n")
    return [dict(line.split(": ", 1) for line in block.splitlines()) for block in blocks if block]


def task(job, name, worker, start, end, after="", tile=(0, 0), **more):
    """Times are in milliseconds, and a job is RANK_NUMBER."""
    tag = f"{(tile[0] + 1) << 32 | tile[1]:x}"
    return dict(Name=name, JobId=job, DependsOn=after, Tag=tag, WorkerId=worker, StartTime=start, EndTime=end, **more)


def receipt(job, receive, tag):
    return dict(Name="_startile_receipt", Line=tag, JobId=job, DependsOn=receive)


def paje_links(copies):
    """A copy is its key, source, target, bytes, start and end. StarPU's own order of fields depends on its build."""
    text = ""
    for number, side in [(24, "Start"), (19, "End")]:
        fields = "".join(f"%\t{field}\tstring\n" for field in ["Time", f"{side}Container", "Value", "Key"])
        text += f"%EventDef\tPaje{side}Link\t{number}\n{fields}%EndEventDef\n"
    text += "".join(f"24\t{start}\t{source}\t{size}\t{key}\n" for key, source, _, size, start, _ in copies)
    return text + "".join(f"19\t{end}\t{target}\t{size}\t{key}\n" for key, _, target, size, _, end in copies)


def facts(command, scheduler, tile):
    """The notes that open a recording."""
    notes = ["phase other", *(f"argument {word.encode().hex()}" for word in command)]
    return [*notes, f"scheduler {scheduler.encode().hex()}", f"layout {tile} 1 1"]


def write_trace(folder, workers, jobs, messages=(), copies=(), notes=()):
    """`workers` has each rank's numbers of CUDA and CPU workers. A note is its rank, time and text."""
    folder = Path(folder)
    folder.mkdir(exist_ok=True)
    ranks = [
        dict(
            Rank=rank,
            Ranks=len(workers),
            CudaWorkers=gpus,
            CpuWorkers=cpus,
            Memories="RAM" + " CUDA" * gpus,
            Tasks=sum("WorkerId" in job and job["JobId"].startswith(f"{rank}_") for job in jobs),
            Messages=sum(message["Dst"] == rank for message in messages),
        )
        for rank, (gpus, cpus) in enumerate(workers)
    ]
    write_records(folder / "ranks.rec", ranks)
    write_records(folder / "tasks.rec", jobs)
    write_records(folder / "comms.rec", messages)
    events = [f'9\t{time}\tprog_event\t{rank}_p\t"startile-note {text}"\n' for rank, time, text in notes]
    (folder / "paje.trace").write_text(paje_links(copies) + "".join(events))


def write_small_trace(folder, name="solve"):
    """Its critical path is factor (4 ms), a message, and `name` (5 ms). Rank 0 alone has a chain of 7 ms.

    The two tasks on the GPU overlap by 1 ms, and so do the two copies to it. The copy back outlasts the last task.
    The message came early, so the converter gave it no RecvJobId.
    """
    jobs = [
        task("0_1", "factor", 1, 100, 104, tile=(2, 3), Iteration=7),
        task("0_2", "update", 0, 104, 107, after="0_1"),
        task("0_3", "update", 0, 106, 108),
        dict(Name="_starpu_data_acquire_cb_pre", JobId="0_4", DependsOn="0_1"),
        dict(Name="_starpu_data_acquire_cb_release", JobId="1_2"),
        receipt("1_3", "1_2", tag=6),
        task("1_4", name, 0, 115, 120, after="1_2", tile=(1, 0)),
    ]
    message = dict(Src=0, Dst=1, Tag=6, SendTime=104, RecvTime=110, SendJobId="0_4", Size=4096)
    copies = [
        ("com_1", "0_mm0", "0_mm1", 1024, 101, 103),
        ("com_2", "0_mm0", "0_mm1", 2048, 102, 104),
        ("com_3", "0_mm1", "0_mm0", 512, 119, 125),
        ("mpicom_1", "0_mpict", "1_mpict", 4096, 104, 110),
    ]
    write_trace(folder, [(1, 1), (0, 2)], jobs, [message], copies)
