from contextlib import contextmanager


@contextmanager
def local_cluster(workers, folder):
    """A Dask client whose workers are processes on this machine."""
    from distributed import Client, LocalCluster

    cluster = LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        local_directory=folder,
    )
    with cluster, Client(cluster) as client:
        yield client
