#!/usr/bin/env bash
# Has each runtime report the death of a program of ours, with no shell's word after it.
# ENVIRONMENT may name a folder that has conda-forge's julia and dotnet-sdk already.
# shellcheck source=testdata/common.sh
. "$(dirname "$0")/../common.sh"
need fpc gnatmake gdc go rustc mcs mono godot3-server qemu-system-aarch64 micromamba
cp "$HERE"/{shop.{pas,adb,d,jl,gd,py},Shop.cs} .

environment=${ENVIRONMENT:-$BUILD/environment}
[[ -d $environment ]] || micromamba create -y -q -p "$environment" -c conda-forge julia dotnet-sdk

# capture LOG COMMAND...: runs a command that dies, and keeps the start of what it prints.
capture() {
    (timeout 120 "${@:2}" </dev/null >whole.log 2>&1 || true) 2>/dev/null
    head -n 30 whole.log | sed "s|$environment|/opt/conda|g; s|$(python3 -c 'import sys; print(sys.prefix)')|/usr|g" >"logs/$1.log"
}
mkdir logs

fpc -v0 -gl -oplain shop.pas && capture pascal-plain ./plain
fpc -v0 -gl -dWITH_EXCEPTIONS -oraising shop.pas && capture pascal-exception ./raising

gnatmake -q -g shop.adb -o ada && capture gnat-plain ./ada
gnatmake -q -g -f shop.adb -o ada -bargs -E && capture gnat-traceback ./ada raise

gdc -g shop.d -o d
capture d-assert ./d
capture d-throw ./d throw

rustc -g shop.rs -o rust
for way in overflow allocate unwrap panic; do
    capture "rust-$way" env RUST_BACKTRACE=0 ./rust "$way"
done

GOCACHE=$BUILD/cache go build -o gopher shop.go
capture go-shelf ./gopher
capture go-index ./gopher 1
capture go-panic ./gopher 1 2

capture python-price python3 -X faulthandler shop.py price
capture python-weight python3 -X faulthandler shop.py weight
capture python-subprocess python3 -c 'import subprocess; subprocess.run(["sh", "-c", "kill -SEGV $$"], check=True)'

echo "sh -c 'kill -KILL \$\$'; true" >run.sh
capture bash-killed bash run.sh
capture dash-killed dash run.sh

capture julia env "HOME=$BUILD" "$environment/bin/julia" --startup-file=no shop.jl
capture godot env "HOME=$BUILD" godot3-server --script shop.gd

# The compiler is called directly, since a project would ask NuGet for packages.
dotnet=$environment/lib/dotnet
runtime=$(echo "$dotnet"/shared/Microsoft.NETCore.App/*)
export DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 DOTNET_CLI_TELEMETRY_OPTOUT=1
references=("$runtime"/System.{Private.CoreLib,Runtime,Runtime.InteropServices}.dll)
"$dotnet/dotnet" "$dotnet"/sdk/*/Roslyn/bincore/csc.dll -nologo -debug:portable "${references[@]/#/-r:}" Shop.cs
echo "{\"runtimeOptions\": {\"framework\": {\"name\": \"Microsoft.NETCore.App\", \"version\": \"${runtime##*/}\"}}}" \
    >Shop.runtimeconfig.json
for way in throw fault fail overflow; do
    capture "dotnet-$way" "$dotnet/dotnet" Shop.exe "$way"
done
mcs -debug -out:Mono.exe Shop.cs
capture mono-throw mono --debug Mono.exe throw
capture mono-fault mono Mono.exe fault

# U-Boot's own command reads from an address where there is no memory.
(sleep 6; printf '\n\n'; sleep 2; echo 'md.q 0xffff000000000000 1'; sleep 3) |
    timeout 20 qemu-system-aarch64 -M virt -cpu cortex-a57 -nographic -nic none -no-reboot \
        -bios /usr/lib/u-boot/qemu_arm64/u-boot.bin | sed -n '/md\.q/,$p' >logs/u-boot.log || true

keep_log logs/*.log
check_clean
