/* Stands in for libFuzzer, so that any compiler can run a target on the files that are named. */
#include "fuzz.h"

#include <stdlib.h>
#include <sys/stat.h>

int main(int argc, char **argv)
{
    REQUIRE(argc > 1);
    for (int i = 1; i < argc; i++) {
        (void)fprintf(stderr, "%s\n", argv[i]);
        struct stat status;
        FILE *file = fopen(argv[i], "rb");
        REQUIRE(file && fstat(fileno(file), &status) == 0);
        /* No spare byte follows the input, so that ASan sees a read past its end. */
        const size_t length = (size_t)status.st_size;
        uint8_t *bytes = malloc(DT_MAX(length, 1));
        REQUIRE(bytes && fread(bytes, 1, length, file) == length);
        LLVMFuzzerTestOneInput(bytes, length);
        free(bytes);
        (void)fclose(file);
    }
    return 0;
}
