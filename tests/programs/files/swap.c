/*
 * Runs alpha.so, and then beta.so in its place. With the argument "stop", perf is stopped while the
 * one replaces the other; with "thread", another thread loads the second.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static void *library;

static void run(const char *name)
{
    ((void (*)(unsigned long))dlsym(library, name))(4000000);
}

static void *replace(void *unused)
{
    dlclose(library);
    library = dlopen("./beta.so", RTLD_NOW);
    return unused;
}

int main(int count, char **words)
{
    const char *way = count > 1 ? words[1] : "";
    library = dlopen("./alpha.so", RTLD_NOW);
    if (strcmp(way, "stop") == 0)
        kill(getppid(), SIGSTOP);
    run("alpha");
    pthread_t thread;
    if (strcmp(way, "thread") != 0)
        replace(NULL);
    else if (pthread_create(&thread, NULL, replace, NULL) || pthread_join(thread, NULL))
        return 1;
    kill(getppid(), SIGCONT);
    run("beta");
    return 0;
}
