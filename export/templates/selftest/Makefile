# {{ banner }}
{% if target.portable %}

CFLAGS ?= -O2
FLAGS = -std=c99 -Wall -Wextra -Werror -pedantic
SOURCES = main.c board.c ../{{ name }}.c ../{{ name }}_weights.c

selftest: $(SOURCES) board.h samples.h ../{{ name }}.h
	$(CC) $(FLAGS) $(CFLAGS) -o $@ $(SOURCES)

.PHONY: clean
clean:
	rm -f selftest
{% else %}
#
#   make                              GCC
#   make CROSS=riscv-nuclei-elf-      another GCC
#   make CC=clang                     Clang and LLD
{% if target.core == "e203" %}
#   make CFLAGS='-O2 -DBOARD_CLOCK_HZ=16000000 -DBOARD_BAUD=57600'
{% endif %}

CROSS ?= riscv64-unknown-elf-
ifeq ($(origin CC),default)
CC = $(CROSS)gcc
endif

ARCH = -march={{ march }} -mabi=ilp32
CFLAGS ?= {{ "-Os" if target.core == "coral" else "-O2" }} -g
FLAGS = $(ARCH) -mcmodel=medany -std=c99 -Wall -Wextra -Werror -pedantic -ffreestanding -nostdlib
# Unused labels would crowd a small ITCM. The common interface stays, for debuggers and the verifier.
FLAGS += -ffunction-sections -fdata-sections -Wl,--gc-sections
FLAGS += -Wl,-u,{{ name }}_convert,-u,{{ name }}_run,-u,{{ name }}_argmax,-u,{{ name }}_classify
ifneq ($(findstring clang,$(CC)),)
FLAGS += --target=riscv32-unknown-elf -fuse-ld=lld
endif
{% if table and target.core == "e203" %}
# Input conversion subtracts and multiplies floats in software.
LDLIBS ?= $(shell $(CROSS)gcc $(ARCH) -print-libgcc-file-name)
{% endif %}
SOURCES = start.S main.c board.c ../{{ name }}.c ../{{ name }}_weights.c ../{{ name }}_kernel.S

selftest.elf: $(SOURCES) board.h samples.h link.ld ../{{ name }}.h ../{{ name }}.ld
	$(CC) $(FLAGS) $(CFLAGS) -T link.ld -T ../{{ name }}.ld -o $@ $(SOURCES) $(LDLIBS)

.PHONY: clean
clean:
	rm -f selftest.elf
{% endif %}
