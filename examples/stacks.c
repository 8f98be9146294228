/*
 * Prints each sample of a recording with its call stack.
 * cc stacks.c $(pkg-config --cflags --libs perfatlas) -o stacks
 */
#include <perfatlas.h>
#include <stdio.h>

static int print_sample(const struct pfa_sample *sample, void *context)
{
    (void)context;
    printf("%s %d %s\n", sample->comm, sample->tid, sample->event);
    for (size_t i = 0; i < sample->depth; i++) {
        for (const struct pfa_frame *frame = sample->stack[i].frame; frame;
             frame = frame->inlined_into) {
            if (frame->name)
                printf("\t%s in %s\n", frame->name, frame->object);
            else
                printf("\t(%s) in %s\n", frame->reason, frame->object);
        }
    }
    return ferror(stdout);
}

int main(int argc, char **argv)
{
    if (argc != 2 && argc != 3) {
        fprintf(stderr, "usage: stacks RECORDING [BUILD-ID-CACHE]\n");
        return 2;
    }
    struct pfa_options options = {.size = sizeof options, .buildid_dir = argv[2]};
    struct pfa_error error;
    struct pfa_recording *recording = pfa_open(argv[1], &options, &error);
    int outcome = recording ? pfa_each_sample(recording, print_sample, NULL, &error) : -1;
    if (outcome < 0)
        fprintf(stderr, "stacks: %s\n", error.message);
    pfa_close(recording);
    return outcome != 0;
}
