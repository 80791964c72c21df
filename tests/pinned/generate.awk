# Prints a table that is the same under every awk: row_count rows, column_count numeric features,
# a category of level_count levels, a date, a weight, and four targets.
function draw_uniform() {
    state = state * 48271 % 2147483647
    return state / 2147483647
}

BEGIN {
    state = 1
    for (j = 1; j <= column_count; j++)
        printf "x%d,", j
    print "group,day,weight,value,events,class,label"
    for (i = 0; i < row_count; i++) {
        for (j = 1; j <= column_count; j++) {
            x[j] = draw_uniform() + draw_uniform() - 1
            if (j == 3 && draw_uniform() < 0.1)
                printf ","
            else if (j % 4 == 0)
                printf "%d,", 5 * x[j] + 5
            else
                printf "%.4f,", x[j]
        }
        level = int(draw_uniform() * level_count)
        score = x[1] + 2 * x[2] * x[3] + (level % 3) / 3 + draw_uniform() / 2
        printf "g%d,2024-%02d-15,%.1f,", level, 1 + i % 12, 0.5 + i % 4
        printf "%.3f,%d,", 10 * score, score * score * 3
        printf "k%d,%s\n", (score + 4) * class_count % class_count, (score > 0.5 ? "yes" : "no")
    }
}
