#!/bin/sh
# Builds NAME.elf for `mulshift sim --target scalar` and NAME-qemu.elf for qemu-riscv32 in the
# given folder. The two differ only in start.S.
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
