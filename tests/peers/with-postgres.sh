#!/bin/sh
# with-postgres.sh COMMAND...: runs COMMAND with POSTGRES set to the connection string of a
# temporary cluster that listens only on a Unix socket, and then removes the cluster.
set -eu

# Debian keeps the server's programs off PATH.
for directory in /usr/lib/postgresql/*/bin; do
    PATH=$directory:$PATH
done
if ! command -v initdb > /dev/null; then
    echo "$0: initdb not found; install the postgresql package" >&2
    exit 1
fi

# The server refuses to run as root.
run_as_owner() (
    cd "$cluster"
    if [ "$(id -u)" -eq 0 ]; then
        exec setpriv --reuid=postgres --regid=postgres --clear-groups "$@"
    fi
    exec "$@"
)

remove_cluster() {
    if [ -f "$cluster/data/postmaster.pid" ]; then
        run_as_owner pg_ctl --silent -D data -m immediate stop
    fi
    rm -rf "$cluster"
}

cluster=$(mktemp -d)
trap remove_cluster EXIT
trap 'exit 1' HUP INT TERM
[ "$(id -u)" -ne 0 ] || chown postgres "$cluster"
run_as_owner initdb -D data -U dt -A trust -E UTF8 --locale=C.UTF-8 --no-sync > /dev/null
run_as_owner pg_ctl --silent -D data -l log -w \
    -o "-c listen_addresses= -k $cluster -p 5432 -c fsync=off -c jit=off" start
POSTGRES="host=$cluster port=5432 user=dt dbname=postgres client_encoding=UTF8" "$@"
