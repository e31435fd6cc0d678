#!/usr/bin/env bash
# Has real servers, runtimes and libraries print a stack that goes through one library of ours.
# ENVIRONMENTS may name a folder in which the conda-forge programs are kept between runs.
# shellcheck source=testdata/common.sh
. "$(dirname "$0")/../common.sh"
need gcc g++ node ruby redis-server ceph-mon eu-stack perf micromamba setpriv \
    mpicc.openmpi mpicc.mpich Xvfb

environments=${ENVIRONMENTS:-$BUILD/environments}
# environment NAME PACKAGE...
environment() {
    [[ -d $environments/$1 ]] || micromamba create -y -q -p "$environments/$1" -c conda-forge "${@:2}"
}
environment python python=3.14 cpptrace
environment torch 'pytorch=*=cpu_generic*'
environment databases postgresql mysql-server

# capture LOG COMMAND...: runs a command that may die by a signal.
capture() {
    (timeout 60 setsid -w "${@:2}" </dev/null >"logs/$1.log" 2>&1 || true) 2>/dev/null
}

# reporter KIND FLAG...: builds the report() of one kind.
reporter() {
    g++ -std=c++20 -s -shared -fPIC -fno-omit-frame-pointer "-D$1" report.cpp "${@:2}" -o "lib$1.so"
}

mkdir logs
cp "$HERE/chain.c" .
gcc -O1 -g -fno-optimize-sibling-calls -fno-omit-frame-pointer -fexceptions -fno-semantic-interposition "$MAP" \
    -shared -fPIC -Xlinker -z -Xlinker noseparate-code chain.c plugin.c -o libplugin.so
keep libplugin.so
strip libplugin.so
plugin=$BUILD/libplugin.so
export LD_LIBRARY_PATH=$BUILD
gcc -s host.c -L. -lplugin -o host

calls_enter="import ctypes; ctypes.CDLL('$plugin').enter()"
capture python "$environments/python/bin/python" -X faulthandler -c "$calls_enter"
capture ruby ruby -rfiddle -e "Fiddle::Function.new(Fiddle.dlopen('$plugin')['enter'], [], 0).call"
sed -i -E '/^\* Loaded features/,/^\* Process memory map/d; / rw-p | ---p |\/ruby\//d' logs/ruby.log
reporter NODE
capture node env "LD_PRELOAD=$BUILD/libNODE.so $plugin" DELAY=1 node -e 'setTimeout(() => {}, 9000)'

library=$environments/python
reporter CPPTRACE "-I$library/include" "-L$library/lib" "-Wl,-rpath,$library/lib" -lcpptrace
capture cpptrace env "LD_PRELOAD=$BUILD/libCPPTRACE.so" ./host
reporter BACKWARD -ldl
capture backward env "LD_PRELOAD=$BUILD/libBACKWARD.so" ./host

library=$environments/torch
# PyTorch's unwinder stops at a function that has not been optimised.
reporter TORCH -O2 -fomit-frame-pointer "-I$library/include" "-L$library/lib" "-Wl,-rpath,$library/lib" -lc10
capture pytorch-error env "LD_PRELOAD=$BUILD/libTORCH.so" ./host
capture pytorch-captured env TORCH_SHOW_CPP_STACKTRACES=1 TORCH_DISABLE_ADDR2LINE=1 "$library/bin/python" -c \
    "import torch, ctypes; ctypes.CDLL('$BUILD/libTORCH.so', ctypes.RTLD_GLOBAL); $calls_enter"
sed -i '/Warning: /d' logs/pytorch-captured.log

mpicc.openmpi -s -DMPI host.c -L. -lplugin -o open-rank
capture open-mpi mpiexec.openmpi --allow-run-as-root --oversubscribe -n 3 ./open-rank
mpicc.mpich -s -DMPI host.c -L. -lplugin -o ucx-rank
capture ucx mpiexec.mpich -n 1 ./ucx-rank

reporter WAIT
LD_PRELOAD=$BUILD/libWAIT.so ./host &
sleep 1
capture eu-stack eu-stack -m -b -p $!
kill $!
reporter SPIN
perf record -q -g -e cpu-clock -F 20 -o perf.data env "LD_PRELOAD=$BUILD/libSPIN.so" ./host
perf script -i perf.data | awk -v RS= -v ORS='\n\n' '/libSPIN/ && /libplugin/ && shown++ < 2' >logs/perf.log

# The servers listen on no port.
late=(env "LD_PRELOAD=$plugin" DELAY=4)
capture redis "${late[@]}" redis-server --port 0 --unixsocket "$BUILD/redis.socket" --crash-memcheck-enabled no
sed -i '/^------ REGISTERS/,$d' logs/redis.log
capture xorg "${late[@]}" Xvfb :77 -nolisten tcp
ceph=(ceph-mon -c /dev/null -i a --mon-data "$BUILD/mon" --public-addr 127.0.0.1
    --auth-cluster-required none --auth-service-required none --auth-client-required none
    --fsid 00000000-0000-0000-0000-000000000001 --mon-host 127.0.0.1 --run-dir "$BUILD" --crash-dir "$BUILD")
"${ceph[@]}" --mkfs >/dev/null
capture ceph "${late[@]}" "${ceph[@]}" -d
sed -i -n '/^\*\*\* Caught signal/,/NOTE: a copy/p; /NOTE: a copy/q' logs/ceph.log

# Neither database runs as root.
chmod 777 "$BUILD"
bin=$environments/databases/bin
unprivileged=()
if ((EUID == 0)); then unprivileged=(setpriv --reuid nobody --regid nogroup --clear-groups); fi
mysql=("$bin/mysqld" --no-defaults "--datadir=$BUILD/mysql" --skip-networking --mysqlx=0 "--socket=$BUILD/mysql.socket")
"${unprivileged[@]}" "${mysql[@]}" --initialize-insecure 2>/dev/null
capture mysql "${unprivileged[@]}" "${late[@]}" "${mysql[@]}"
sed -i -n '/got signal/,$p' logs/mysql.log
reporter POSTGRES
"${unprivileged[@]}" "$bin/initdb" -D "$BUILD/postgres" >/dev/null 2>&1
printf '%s\n' 'void enter(void);' 'const void *Pg_magic_func(void) { enter(); return 0; }' >loaded.c
gcc -shared -fPIC loaded.c -L. -Wl,--no-as-needed -lPOSTGRES -lplugin -o loaded.so
control=("${unprivileged[@]}" "$bin/pg_ctl" -s -D "$BUILD/postgres" -l "$BUILD/postgres.log")
"${control[@]}" -o "-k $BUILD -h ''" start
"${unprivileged[@]}" "$bin/psql" -h "$BUILD" postgres -c "load '$BUILD/loaded.so'" 2>/dev/null || true
"${control[@]}" -m immediate stop
sed -n '/gave up/,$p; /terminated by signal/q' postgres.log >logs/postgres.log

sed -i -E "s|$environments/[a-z]+|/opt/env|g; s/\b$(uname -n)\b/node01/g" logs/*
keep_log logs/*
check_clean
