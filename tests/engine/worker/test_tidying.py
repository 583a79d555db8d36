import mmap

from evenvox.engine.worker.tidying import unmap_files


def test_unmapping_loses_nothing_that_was_read_or_written(tmp_path):
    maps = []
    for name in ("read", "written"):
        (path := tmp_path / f"{name}.safetensors").write_bytes(b"file" * 4096)
        with path.open("rb") as file:
            maps.append(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
    maps[1][:4] = b"mine"
    assert maps[0][:4] == b"file"
    unmap_files()
    assert [each[:4] for each in maps] == [b"file", b"mine"]
