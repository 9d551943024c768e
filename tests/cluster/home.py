"""Lay out a Hadoop home around the fetched jars, which come without Apache's shell scripts."""

from __future__ import annotations

import shlex
import shutil
import subprocess
from pathlib import Path

from .distribution import find_java, jars, release

# Only what the real scripts offer, so that the library cannot come to depend on anything else.
SUBCOMMANDS = {
    "hadoop": {
        "fs": 'run fs.FsShell "$@"',
        "jar": 'run util.RunJar "$@"',
        "version": 'run util.VersionInfo "$@"',
        "classpath": 'echo "$classpath"',
    },
    "mapred": {"job": 'run mapred.JobClient "$@"'},
    "yarn": {
        "application": 'run yarn.client.cli.ApplicationCLI application "$@"',
        "logs": 'run yarn.client.cli.LogsCLI "$@"',
    },
}

SCRIPT = """\
#!/bin/sh
set -f
home={home}
if [ "$1" = --config ]; then HADOOP_CONF_DIR=$2; shift 2; fi
export HADOOP_HOME="$home" HADOOP_CONF_DIR="${{HADOOP_CONF_DIR:-$home/etc/hadoop}}"
# Jars first: the class archive is used only while the class path starts as it did at the dump.
classpath="$home/share/hadoop/common/lib/*:$HADOOP_CONF_DIR"
classpath="$classpath${{HADOOP_CLASSPATH:+:$HADOOP_CLASSPATH}}"
archive=
[ -f "$home/client.jsa" ] && archive=-XX:SharedArchiveFile=$home/client.jsa

run() {{
    class=org.apache.hadoop.$1
    shift
    exec {java} \\
        ${{archive:+"$archive"}} $HADOOP_OPTS $HADOOP_CLIENT_OPTS -cp "$classpath" "$class" "$@"
}}

subcommand=$1
[ $# -gt 0 ] && shift
case $subcommand in
{cases}
    *) echo "Usage: {name} [--config DIR] {choices} ..." >&2; exit 1 ;;
esac
"""

LOG4J = """\
log4j.rootLogger=INFO,console
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.target=System.err
log4j.appender.console.layout=org.apache.log4j.PatternLayout
log4j.appender.console.layout.ConversionPattern=%d{ISO8601} %p %c{2}: %m%n
"""


def jvm_flags() -> list[str]:
    """Flags for every JVM: clients, daemons and containers."""
    # These JVMs live for seconds, so a quick start matters more than peak speed.
    flags = ["-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Djava.net.preferIPv4Stack=true"]
    # The file in /tmp/hsperfdata_USER is named by process id, and those repeat across namespaces.
    flags.append("-XX:-UsePerfData")
    if find_java().version > 8:
        flags.append("--add-opens=java.base/java.lang=ALL-UNNAMED")
        flags.append("-Xlog:disable")  # The JVM's own warnings would go to standard output.
    return flags


def java_command(home: Path) -> list[str]:
    """The start of a command line for a JVM that keeps its scratch files inside `home`."""
    scratch = [f"-D{name}={home / 'tmp'}" for name in ("java.io.tmpdir", "hadoop.tmp.dir")]
    return [str(find_java().home / "bin" / "java"), *jvm_flags(), *scratch]


def standalone_home(folder: str | Path) -> Path:
    """Make `folder` a Hadoop home with no settings: the local job runner over file:///."""
    home = Path(folder).absolute()
    for name in ("bin", "etc/hadoop", "share/hadoop/common", "share/hadoop/tools/lib", "tmp"):
        (home / name).mkdir(parents=True)
    (home / "share/hadoop/common/lib").symlink_to(jars() / "lib")
    shutil.copy(jars() / f"hadoop-streaming-{release()}.jar", home / "share/hadoop/tools/lib")
    (home / "etc/hadoop/core-site.xml").write_text("<configuration/>\n")  # `hadoop fs` needs one
    (home / "etc/hadoop/log4j.properties").write_text(LOG4J)
    for name, subcommands in SUBCOMMANDS.items():
        script = home / "bin" / name
        script.write_text(
            SCRIPT.format(
                name=name,
                home=shlex.quote(str(home)),
                java=shlex.join(java_command(home)),
                choices="|".join(subcommands),
                cases="\n".join(f"    {word}) {line} ;;" for word, line in subcommands.items()),
            )
        )
        script.chmod(0o755)
    return home


def archive_client_classes(home: Path) -> None:
    """Save the classes that a client loads, which nearly halves the time of each later one."""
    if find_java().version >= 13:
        subprocess.run(
            [home / "bin/hadoop", "fs", "-ls", "/"],
            cwd=home,
            env={"HADOOP_OPTS": "-XX:ArchiveClassesAtExit=client.jsa", "LANG": "C.UTF-8"},
            capture_output=True,
            check=False,  # Without the archive, clients are only slower.
        )
