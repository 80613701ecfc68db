#!/bin/sh
# A small service for on_call.agent to look after. Its worker is a real process that
# dies after ten seconds, so there is soon something to repair again.
set -eu
dir=out/service
mkdir -p "$dir"

worker_pid() { cat "$dir/pid" 2>/dev/null; }

case $1 in
work)
  trap '[ "$(worker_pid)" != $$ ] || rm -f "$dir/pid" "$dir/heartbeat" "$dir/route"' EXIT
  echo $$ >"$dir/pid"
  for beat in 1 2 3 4 5 6 7 8 9 10; do
    [ "$(worker_pid)" = $$ ] || exit 0 # another worker took over
    echo "$beat" >"$dir/heartbeat"
    sleep 1
  done
  ;;
restart)
  rm -f "$dir/pid" "$dir/heartbeat"
  # A session of its own keeps the worker alive when the tool's process group is ended.
  perl -MPOSIX -e 'setsid; exec @ARGV' sh "$0" work </dev/null >/dev/null 2>&1 &
  until [ -f "$dir/heartbeat" ]; do sleep 0.05; done
  ;;
route)
  echo "$2" >"$dir/route"
  ;;
status)
  worker=down heartbeat=stale reachable=no
  if kill -0 "$(worker_pid)" 2>/dev/null; then worker=up; fi
  if [ -n "$(find "$dir" -name heartbeat -mmin -1)" ]; then heartbeat=fresh; fi
  case $(cat "$dir/route" 2>/dev/null):$worker in standby:* | worker:up) reachable=yes ;; esac
  printf '{"worker":"%s","heartbeat":"%s","reachable":"%s"}\n' $worker $heartbeat $reachable
  ;;
esac
