/* A plugin for qemu-user that counts the instructions of the emulated program. The program asks for
 * the count by reading from a pipe, with a mark and the pipe's other end as spare arguments of the
 * system call. Debian ships no header for plugins, so what is used of it is declared here. */
#include "driver.h"

#include <unistd.h>

struct qemu_plugin_tb;
typedef void block_seen(uint64_t plugin, struct qemu_plugin_tb *block);
typedef void block_run(unsigned processor, void *data);
typedef void system_call(uint64_t plugin, unsigned processor, int64_t number, uint64_t first,
                         uint64_t second, uint64_t third, uint64_t fourth, uint64_t fifth);

size_t qemu_plugin_tb_n_insns(const struct qemu_plugin_tb *block);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t plugin, block_seen *callback);
void qemu_plugin_register_vcpu_tb_exec_cb(struct qemu_plugin_tb *block, block_run *callback,
                                          int flags, void *data);
void qemu_plugin_register_vcpu_syscall_cb(uint64_t plugin, system_call *callback);

int qemu_plugin_version = 1;

static _Thread_local uint64_t count;

static void add_block(unsigned processor, void *length)
{
    (void)processor;
    count += (uintptr_t)length;
}

static void watch_block(uint64_t plugin, struct qemu_plugin_tb *block)
{
    (void)plugin;
    qemu_plugin_register_vcpu_tb_exec_cb(block, add_block, 0,
                                         (void *)qemu_plugin_tb_n_insns(block));
}

static void answer(uint64_t plugin, unsigned processor, int64_t number, uint64_t first,
                   uint64_t second, uint64_t third, uint64_t mark, uint64_t pipe_end)
{
    (void)plugin, (void)processor, (void)number, (void)first, (void)second;
    if (mark == WEFT_DRIVER_COUNT_MARK && third == sizeof count &&
        write((int)pipe_end, &count, sizeof count) < 0)
        _exit(1);
}

int qemu_plugin_install(uint64_t plugin, const void *facts, int argument_count, char **arguments)
{
    (void)facts, (void)argument_count, (void)arguments;
    qemu_plugin_register_vcpu_tb_trans_cb(plugin, watch_block);
    qemu_plugin_register_vcpu_syscall_cb(plugin, answer);
    return 0;
}
