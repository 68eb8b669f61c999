#!/usr/bin/env bash
# Runs etcd and three brokers on loopback until Ctrl-C, and then deletes their data.
set -euo pipefail

leveret=${LEVERET:-build/leveret}
etcd=${ETCD:-etcd}
address=${ADDRESS:-127.0.0.1}
for program in "$leveret" "$etcd"; do
  command -v "$program" >/dev/null || { echo "error: $program is missing" >&2 && exit 1; }
done

folder=$(mktemp -d)
pids=()

# The last first, so that etcd outlives the brokers.
stop() {
  trap '' INT TERM HUP
  for ((i = ${#pids[@]} - 1; i >= 0; i--)); do
    if kill "${pids[i]}" 2>/dev/null; then wait "${pids[i]}" || true; fi
  done
  rm -rf "$folder"
}
trap stop EXIT
trap 'exit 0' INT TERM HUP

# start NAME COMMAND...: in a session of its own, which Ctrl-C does not reach.
start() {
  setsid "${@:2}" >"$folder/$1.log" 2>&1 &
  pids+=($!)
}

etcd_url=http://$address:23790
start etcd "$etcd" --data-dir "$folder/etcd" --listen-peer-urls "http://$address:23800" \
  --listen-client-urls "$etcd_url" --advertise-client-urls "$etcd_url"

head -c 32 /dev/urandom | base64 >"$folder/secret"
for n in 1 2 3; do
  start "node-$n" "$leveret" serve --node-name "node-$n" --data-dir "$folder/node-$n" \
    --bind "$address" --amqp-port "570$n" --http-port "1570$n" --cluster-port "2570$n" \
    --cluster-etcd "$etcd_url" --cluster-secret-file "$folder/secret"
done

until [[ $("$leveret" status --url "http://$address:15701" --user guest --password guest \
  2>/dev/null) == *"3 of 3 in sync"* ]]; do
  for pid in "${pids[@]}"; do
    kill -0 "$pid" 2>/dev/null || { tail -n 3 "$folder"/*.log >&2 && exit 1; }
  done
  sleep 0.2
done

for n in 1 2 3; do
  echo "node-$n  amqp://$address:570$n  http://$address:1570$n  pid ${pids[n]}"
done
echo "Data and logs are in $folder. Ctrl-C ends the cluster, and deletes them."
wait
