/* Runs a command with its output discarded, and prints its CPU seconds, wall seconds and peak KiB.
 * A child's peak memory counts its parent's at the fork, so the parent has to be this small. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { OVER_THE_LIMIT = 124 };

#ifdef __APPLE__
#define RSS_UNITS_PER_KIB 1024
#else
#define RSS_UNITS_PER_KIB 1
#endif

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double seconds(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fputs("usage: stopwatch MOST_SECONDS COMMAND...\n", stderr);
        return 2;
    }
    double began = now();
    pid_t child = fork();
    if (child == 0) {
        alarm((unsigned)strtoul(argv[1], NULL, 10));
        if (freopen("/dev/null", "w", stdout))
            execvp(argv[2], argv + 2);
        perror(argv[2]);
        _exit(2);
    }
    int status = 0;
    struct rusage usage;
    if (child < 0 || waitpid(child, &status, 0) < 0 || getrusage(RUSAGE_CHILDREN, &usage) != 0) {
        perror("stopwatch");
        return 2;
    }
    printf("%f %f %ld\n", seconds(usage.ru_utime) + seconds(usage.ru_stime), now() - began,
           usage.ru_maxrss / RSS_UNITS_PER_KIB);
    if (WIFSIGNALED(status))
        return WTERMSIG(status) == SIGALRM ? OVER_THE_LIMIT : 2;
    return WEXITSTATUS(status);
}
