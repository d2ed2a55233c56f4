import asyncio

from antiphon.server.downloads import Download, DownloadStore


def test_download_store_evicts_by_count_size_and_age():
    async def get_retention(store, byte_counts, delay_seconds=0.0):
        keys = [store.add(Download("a.txt", bytes(byte_count))) for byte_count in byte_counts]
        await asyncio.sleep(delay_seconds)
        return [store.get(key) is not None for key in keys]

    assert asyncio.run(get_retention(DownloadStore(max_files=2), [1, 1, 1])) == [False, True, True]
    assert asyncio.run(get_retention(DownloadStore(max_bytes=10), [4, 4, 2, 7])) == [
        False,
        False,
        True,
        True,
    ]
    assert asyncio.run(get_retention(DownloadStore(ttl_seconds=0.01), [1], delay_seconds=0.05)) == [
        False
    ]
