// The only process of a virtual machine. For N = 0, 1, ... it loads /N.o and runs it on the frames
// in /N.frames, each of which follows its length. For each it prints a line: "frame", N, the
// verdict, the entry of innet_counts that grew, and any reply in hexadecimal.
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/stat.h>
#include <termios.h>

enum { XDP_SENT_BACK = 3 };

// The machine has one processor.
static unsigned take_count(const struct bpf_map *counts) {
  for (unsigned label = 0; label < bpf_map__max_entries(counts); ++label) {
    unsigned long long count = 0, zero = 0;
    bpf_map_lookup_elem(bpf_map__fd(counts), &label, &count);
    if (count == 1 && bpf_map_update_elem(bpf_map__fd(counts), &label, &zero, 0) == 0) return label;
  }
  return -1;
}

static void run(int number, struct bpf_object *object, FILE *frames) {
  const int program = bpf_program__fd(bpf_object__prev_program(object, NULL));
  const struct bpf_map *counts = bpf_object__find_map_by_name(object, "innet_counts");
  unsigned char in[4096], out[4096];
  for (unsigned size; fread(&size, sizeof size, 1, frames) && fread(in, size, 1, frames);) {
    LIBBPF_OPTS(bpf_test_run_opts, test, .data_in = in, .data_size_in = size, .data_out = out,
                .data_size_out = sizeof out);
    if (bpf_prog_test_run_opts(program, &test) != 0) return perror("the test run");
    printf("frame %d %u %u ", number, test.retval, take_count(counts));
    for (unsigned i = 0; i < test.data_size_out && test.retval == XDP_SENT_BACK; ++i) {
      printf("%02x", out[i]);
    }
    printf("\n");
  }
}

int main(void) {
  mkdir("/sys", 0755);
  mount("sysfs", "/sys", "sysfs", 0, NULL);
  for (int number = 0;; ++number) {
    char path[32];
    snprintf(path, sizeof path, "/%d.frames", number);
    FILE *frames = fopen(path, "rb");
    if (!frames) break;
    snprintf(path, sizeof path, "/%d.o", number);
    struct bpf_object *object = bpf_object__open(path);
    if (object && bpf_object__load(object) == 0) run(number, object, frames);
    bpf_object__close(object);
  }
  fflush(stdout);
  tcdrain(1);
  return reboot(RB_AUTOBOOT);
}
