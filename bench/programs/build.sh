#!/bin/sh
# Builds NAME.elf for `mulshift sim --target scalar` and NAME-qemu.elf for qemu-riscv32 in the
# given folder. The two differ only in start.S. vector.elf is for `--target zvt`, and its twin needs
# `qemu-riscv32 -cpu rv32,Zve32f=true,vlen=128,elen=32`.
set -eu
out=${1:?usage: build.sh FOLDER}
here=$(dirname "$0")
mkdir -p "$out"
build() {
    riscv64-unknown-elf-gcc -march=rv32imac -mabi=ilp32 -O2 -Wall -Wextra -Werror -ffreestanding \
        -nostdlib -fno-tree-loop-distribute-patterns -T "$here/link.ld" "$here/start.S" "$@"
}
for name in mlp branchy; do
    build "$here/$name.c" -o "$out/$name.elf"
    build "$here/$name.c" -DQEMU -o "$out/$name-qemu.elf"
done
build_coral() {
    clang-19 --target=riscv32 -march=rv32imf_zbb_zve32f_zvl128b -mabi=ilp32 -O3 -Wall -Wextra -Werror \
        -ffreestanding -nostdlib -fuse-ld=lld -T "$here/coral.ld" "$here/start.S" "$here/vector.c" "$@"
}
build_coral -DCORAL -Wl,--defsym=CODE=0 -o "$out/vector.elf"
build_coral -DQEMU -Wl,--defsym=CODE=0x10000 -o "$out/vector-qemu.elf"
