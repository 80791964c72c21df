/*
 * Writes tree text incrementally, so that a forest can be written as its trees finish: the header,
 * each tree in order, then the end mark. dt_model_write() produces the same bytes.
 */
#ifndef DT_TREEFILE_WRITE_H
#define DT_TREEFILE_WRITE_H

#include "model/model.h"

typedef struct dt_model_writer dt_model_writer;

/* The model must outlive the writer. An ensemble need not hold its trees. */
dt_model_writer *dt_model_writer_new(const dt_model *model, dt_error *error);
void dt_model_writer_free(dt_model_writer *writer);

/* On allocation failure, these set buffer->failed. Threads may share a writer. */
void dt_append_model_header(dt_buffer *buffer, const dt_model_writer *writer);
void dt_append_tree(dt_buffer *buffer, const dt_model_writer *writer, const dt_tree *tree);

/* The trees of the model's intervals, if any. They follow all other trees. */
void dt_append_scale_trees(dt_buffer *buffer, const dt_model_writer *writer);

/* tree_count is the number of trees written. oob_score is NaN if there is none. */
void dt_append_model_end(dt_buffer *buffer, const dt_model *model, uint64_t tree_count);

#endif
