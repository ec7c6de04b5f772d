/* Stands between the driver and a model of one input and one output, on a Cortex-M. Writes the
 * bytes of stack and of workspace that the model touched to the file `touched`. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum {
    PAINTED_WORDS = 1024,
    PAINT = 0x7b,
};

int __real_model_run(const void *input, void *output, void *workspace);

int __wrap_model_run(const void *input, void *output, void *unused)
{
    static _Alignas(64) uint8_t workspace[4096];
    (void)unused;
    memset(workspace, PAINT, sizeof workspace);
    volatile uint32_t *top;
    __asm volatile("mov %0, sp" : "=r"(top));
    for (int i = 1; i <= PAINTED_WORDS; i++)
        top[-i] = 0x7b7b7b7b;
    int status = __real_model_run(input, output, workspace);
    int words = PAINTED_WORDS;
    while (words > 0 && top[-words] == 0x7b7b7b7b)
        words--;
    int bytes = sizeof workspace;
    while (bytes > 0 && workspace[bytes - 1] == PAINT)
        bytes--;
    FILE *stream = fopen("touched", "w");
    fprintf(stream, "%d %d\n", 4 * words, bytes);
    fclose(stream);
    return status;
}
