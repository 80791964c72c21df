#include "base/file_signature.h"

#include "base/compiler.h"

static const struct {
    const char *signature, *description;
} ENCODINGS[] = {
    {"\x1f\x8b", "compressed with gzip; read it through zcat"},
    {"BZh91AY&SY", "compressed with bzip2; read it through bzcat"},
    {"\xfd\x37zXZ", "compressed with xz; read it through xzcat"},
    {"\x28\xb5\x2f\xfd", "compressed with zstd; read it through zstdcat"},
    {"\xff\xfe", "UTF-16, not UTF-8; read it through iconv -f UTF-16 -t UTF-8"},
    {"\xfe\xff", "UTF-16, not UTF-8; read it through iconv -f UTF-16 -t UTF-8"},
};

const char *dt_detect_file_encoding(dt_string_view prefix)
{
    for (size_t i = 0; i < DT_COUNT(ENCODINGS); i++)
        if (dt_starts_with(prefix, dt_view_string(ENCODINGS[i].signature)))
            return ENCODINGS[i].description;
    return NULL;
}
