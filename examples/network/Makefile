# The same firmware as CMakeLists.txt gives with cortex-m55.cmake, from plain Make.
WEFT = weft
MODEL = stripes.onnxtxt
CC = arm-none-eabi-gcc
CFLAGS = -O2 -mthumb -mcpu=cortex-m55 -mfloat-abi=hard
LDFLAGS = --specs=rdimon.specs -nostartfiles -Wl,--gc-sections,-z,noexecstack -T mps3-an547.ld

# Which files weft writes depends on the model, so the shell finds them once they exist.
classify: main.c start.c mps3-an547.ld model/stripes.h
	$(CC) $(CFLAGS) -Imodel main.c start.c model/*.c model/*.o $(LDFLAGS) -lm -o $@

model/stripes.h: $(MODEL)
	$(WEFT) compile $< -o model --name stripes --target cortex-m55
