/* A getopt() with only what POSIX specifies. It aborts on a use that POSIX leaves unspecified. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

char *optarg;
int optind = 1, opterr = 1, optopt;

static void check_portability(const char *optstring)
{
    if (optind < 1 || strstr(optstring, "::"))
        abort();
    for (; *optstring; optstring++)
        if (*optstring != ':' && !isalnum((unsigned char)*optstring))
            abort();
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved */
int getopt(int argc, char *const *argv, const char *optstring)
{
    static size_t offset; /* of the latest letter in argv[optind] */
    check_portability(optstring);
    char *word = optind < argc ? argv[optind] : NULL;
    if (!word || word[0] != '-' || word[1] == '\0')
        return -1;
    if (strcmp(word, "--") == 0) {
        optind++;
        return -1;
    }
    optopt = (unsigned char)word[++offset];
    const char *entry = optopt == ':' ? NULL : strchr(optstring, optopt);
    const int takes_argument = entry && entry[1] == ':';
    char *rest = word + offset + 1;
    if (takes_argument || *rest == '\0') {
        optind++;
        offset = 0;
    }
    if (!takes_argument)
        return entry ? optopt : '?';
    optarg = *rest ? rest : argv[optind++];
    if (optind > argc)
        return optstring[0] == ':' ? ':' : '?';
    return optopt;
}
