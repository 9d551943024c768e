# Starts a task under Hadoop Streaming: start.sh PYTHON ARGUMENT...
#
# A task that fails leaves its outcome on the cluster's file system, since the driver may not reach
# its log. A task with no usable Python cannot, so this script leaves an error in Hadoop's words.
# A Python that is too old calls the script again, with --too-old.

fail() {
  echo "$1" >&2
  if [ -n "${hdpmanager_reports:-}" ] && [ -n "${CONTAINER_ID:-}" ]; then
    folder=_hdpmanager_$mapreduce_task_attempt_id
    mkdir "$folder" && printf '%s\n' "$1" >"$folder/$mapreduce_task_attempt_id" &&
      HADOOP_USER_NAME=$mapreduce_job_user_name LC_ALL=C.UTF-8 "${JAVA_HOME:-/usr}/bin/java" \
        -Xmx256m org.apache.hadoop.fs.FsShell -conf job.xml -D fs.permissions.umask-mode=077 \
        -put -d "$folder" "$hdpmanager_reports" >&2
  fi
  exit "$2"
}

[ "$1" != --too-old ] || fail "tasks need Python 3.9 or newer" 93

# Like Streaming, look among the shipped files first.
if [ -f "./$1" ]; then python=./$1; else python=$(command -v "$1"); fi
[ -f "$python" ] && [ -x "$python" ] || fail "Cannot run program \"$1\"" 127
shift
exec "$python" "$@"
