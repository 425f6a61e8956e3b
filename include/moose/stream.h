/** @file
 * Fits data that is larger than memory, or spread over workers.
 *
 * Feed every row, in chunks of any size and in any order, then call moose_stream_end_pass(). Repeat
 * until moose_stream_fit() is not NULL: three passes, one more for ill-conditioned data, one more
 * if a leverage is above 0.99, and rarely others. The passes are those of moose_fit_new(), and so
 * is the result. Memory is O(k^2), whatever the number of rows.
 *
 * A stream changes as it is fed, so only one thread may use it at a time. A call that fails leaves
 * it as it was. */
#ifndef MOOSE_STREAM_H
#define MOOSE_STREAM_H

#include <moose/fit.h>

/** A fit in progress. */
typedef struct moose_stream moose_stream;

/** Starts a stream of rows with `predictors` columns. The intercept and the penalty are copied from
 * `options`. The caller frees `*stream`.
 *
 * Errors: MOOSE_ERROR_LIMIT above 20,000 predictors. Cost: O(k^2). */
MOOSE_API moose_status moose_stream_new(size_t predictors, const moose_options *options,
                                        moose_stream **stream);

/** Frees a stream and its fit. NULL is fine. Cost: O(1). */
MOOSE_API void moose_stream_free(moose_stream *stream);

/** Adds a chunk of rows, which may be empty, to the current pass. No input is kept. Only the
 * threads, the progress callback and the names are read from `options`.
 *
 * Errors: MOOSE_ERROR_MISMATCH if the stream has other names; MOOSE_ERROR_STATE if the stream has
 * finished; MOOSE_ERROR_RANGE as for moose_fit_new(). Cost: O(k^2) a row. */
MOOSE_API moose_status moose_stream_feed(moose_stream *stream, const moose_matrix *x,
                                         const moose_vector *y, const moose_vector *weights,
                                         const moose_options *options);

/** Ends the current pass, and starts the next if one is needed.
 *
 * Errors: MOOSE_ERROR_MISMATCH if this pass was not fed exactly the rows of the first;
 * MOOSE_ERROR_SHAPE if no row has a positive weight; MOOSE_ERROR_STATE if the stream has finished;
 * MOOSE_ERROR_RANGE as for moose_fit_new(). Cost: O(k^3). */
MOOSE_API moose_status moose_stream_end_pass(moose_stream *stream);

/** Forgets what the current pass has been fed, so that it can be fed again: after a mismatch, or in
 * a worker's copy of a stream that was saved in mid-pass.
 *
 * Errors: MOOSE_ERROR_STATE if the stream has finished. Cost: O(k^2). */
MOOSE_API moose_status moose_stream_restart_pass(moose_stream *stream);

/** Returns the number of columns of x. Cost: O(1). */
MOOSE_API size_t moose_stream_predictors(const moose_stream *stream);

/** As moose_model_names(): the first names that the stream was given. Cost: O(1). */
MOOSE_API const char *const *moose_stream_names(const moose_stream *stream);

/** Returns how many passes have ended. Cost: O(1). */
MOOSE_API size_t moose_stream_passes(const moose_stream *stream);

/** Returns how many rows the current pass has been fed, those of weight 0 included: where to resume
 * after a checkpoint. Cost: O(1). */
MOOSE_API uint64_t moose_stream_rows(const moose_stream *stream);

/** Returns the fit, borrowed from the stream, or NULL while another pass is needed. It has no
 * per-row arrays. Cost: O(1). */
MOOSE_API const moose_fit *moose_stream_fit(const moose_stream *stream);

/** Returns whether moose_stream_residuals() is ready, as it is from two or three passes before
 * the end. Cost: O(1). */
MOOSE_API bool moose_stream_has_residuals(const moose_stream *stream);

/** Fills the caller's arrays, each of `count` doubles, with the leverage and the residuals of a
 * chunk of the training rows. Either may be NULL. The chunk is not fed.
 *
 * Errors: MOOSE_ERROR_STATE until moose_stream_has_residuals(). Cost: O(k^2) a row. */
MOOSE_API moose_status moose_stream_residuals(const moose_stream *stream, const moose_matrix *x,
                                              const moose_vector *y, const moose_vector *weights,
                                              const moose_options *options, double *leverage,
                                              double *residuals, size_t count);

/** Adds what `other` has been fed in the current pass to `stream`. In the first pass, any two
 * streams with the same settings merge. In later passes both must be copies of one stream, made by
 * saving it after moose_stream_end_pass(). `other` is not kept.
 *
 * Errors: MOOSE_ERROR_MISMATCH otherwise; MOOSE_ERROR_STATE if finished. Cost: O(k^2). */
MOOSE_API moose_status moose_stream_merge(moose_stream *stream, const moose_stream *other);

/** Writes the stream's state, which holds no rows, into the caller's `buffer`, and sets `*size` to
 * the bytes needed. A NULL buffer asks for the size.
 *
 * Errors: MOOSE_ERROR_SHAPE if `capacity` is too small. Cost: O(k^2). */
MOOSE_API moose_status moose_stream_save(const moose_stream *stream, void *buffer, size_t capacity,
                                         size_t *size);

/** Reads a saved stream. The buffer is not kept; the caller frees `*stream`.
 *
 * Errors: MOOSE_ERROR_FORMAT if it is damaged, cut short or from a newer release. Cost: O(k^2). */
MOOSE_API moose_status moose_stream_load(const void *buffer, size_t size, moose_stream **stream);

/** Saves the stream to a file, which is replaced atomically.
 *
 * Errors: MOOSE_ERROR_FILE. Cost: O(k^2). */
MOOSE_API moose_status moose_stream_save_file(const moose_stream *stream, const char *path);

/** Loads a stream from a file. The caller frees `*stream`.
 *
 * Errors: MOOSE_ERROR_FILE, MOOSE_ERROR_FORMAT. Cost: O(k^2). */
MOOSE_API moose_status moose_stream_load_file(const char *path, moose_stream **stream);

#endif
