/* The C core against plain loops, without Python: for other CPUs under emulation, and for ThreadSanitizer. Several
 * threads run every check at once, on every instruction set. */
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/random.h"
#include "fastgd.h"

enum { ROWS = 30011, WIDEST = 37, CALLERS = 3 };

static double X[ROWS * WIDEST], counts[ROWS * WIDEST], y[ROWS];
static float singles[ROWS * WIDEST];
static uint8_t labels[ROWS];
static int32_t indices[ROWS * WIDEST], indptr[ROWS + 1];
static atomic_int passed, failed;

static void expect(const char *what, double found, double expected, double tolerance)
{
    bool good = fabs(found - expected) <= tolerance * (1 + fabs(expected));
    *(good ? &passed : &failed) += 1;
    if (!good)
        printf("%s on %s: %.17g, expected %.17g\n", what, fg_isa_name(fg_get_isa()), found, expected);
}

/* The same values as a matrix in each form: by rows, by columns (a different matrix), float32 and sparse. */
static fg_matrix matrix(int form, int64_t rows, int64_t columns)
{
    if (form == 3)
        return (fg_matrix){FG_SPARSE, false, rows,
                           WIDEST,    X,     .pattern = {indices, indptr, false, rows, WIDEST, rows * WIDEST}};
    return (fg_matrix){
        form == 1 ? FG_BY_COLUMNS : FG_BY_ROWS, form == 2, rows, columns, form == 2 ? (void *)singles : X,
        .stride = form == 1 ? rows : columns};
}

static double entry(const fg_matrix *A, int64_t i, int64_t j)
{
    return X[A->layout == FG_BY_COLUMNS ? j * A->rows + i : i * A->columns + j];
}

/* The logistic slope of row i, after adding its loss to `value`. */
static double slope_of(const fg_matrix *A, int64_t i, const double *w, double *value)
{
    double z = 0;
    for (int64_t j = 0; j < A->columns; j++)
        z += entry(A, i, j) * w[j];
    *value += log1p(exp(z)) - y[i] * z;
    return 1 / (1 + exp(-z)) - y[i];
}

static void check_pass(fg_matrix A, bool narrow)
{
    fg_problem problem = {
        A, y, .total_weight = (double)A.rows, .loss = {.kind = FG_LOGISTIC}, .outputs = 1, .narrow = narrow};
    double w[WIDEST], gradient[WIDEST], expected[WIDEST] = {0}, G[WIDEST * WIDEST], value, total = 0, corner = 0;
    for (int64_t j = 0; j < A.columns; j++)
        w[j] = (double)(j % 5 - 2) / 2;
    fg_one_pass(&problem, &(fg_request){.w = w, .gradient = gradient, .want_value = true}, &value);
    fg_gram(&(fg_gram_request){.X = A, .view = {.count = A.columns}}, G, A.columns);
    for (int64_t i = 0; i < A.rows; i++) {
        double slope = slope_of(&A, i, w, &total);
        for (int64_t j = 0; j < A.columns; j++)
            expected[j] += slope * entry(&A, i, j);
        corner += entry(&A, i, 0) * entry(&A, i, A.columns - 1);
    }
    expect("loss", value, total, narrow ? 1e-5 : 1e-12);
    for (int64_t j = 0; j < A.columns; j++)
        expect("gradient", gradient[j], expected[j], narrow ? 1e-3 : 1e-11);
    expect("Gram matrix", G[(A.columns - 1) * A.columns], corner, 1e-11);
}

/* With every class but the second at 0, softmax is a logistic loss whose margin is lower by log(classes - 1). */
static void check_softmax(fg_matrix A, int64_t classes)
{
    fg_problem problem = {A, y, .loss = {.kind = FG_SOFTMAX}, .outputs = classes, .intercept = true};
    int64_t width = A.columns + 1;
    double w[5 * (WIDEST + 1)] = {0}, gradient[5 * (WIDEST + 1)], expected = 0, value;
    for (int64_t j = 0; j < A.columns; j++)
        w[width + j] = (double)(j % 3 - 1);
    w[width + A.columns] = log((double)(classes - 1));
    fg_one_pass(&problem, &(fg_request){.w = w, .gradient = gradient}, &value);
    for (int64_t i = 0; i < A.rows; i++)
        expected += slope_of(&A, i, w + width, &value) * entry(&A, i, A.columns - 1);
    expect("softmax", gradient[width + A.columns - 1], expected, 1e-11);
}

static void check_sgd(fg_matrix A)
{
    fg_problem problem = {A, y, .total_weight = (double)A.rows, .loss = {.kind = FG_LOGISTIC}, .outputs = 1, .l2 = 0.1};
    fg_options options = {.step = 0.01, .updates = A.rows, .batch = 1, .sampling = FG_REPLACE, .seed = 5};
    double w[WIDEST] = {0}, expected[WIDEST] = {0}, unused = 0;
    fg_sgd(&problem, &options, w, &(fg_outcome){0});
    for (int64_t k = 0; k < A.rows; k++) {
        int64_t i = (int64_t)fg_below(fg_random(5, (uint64_t)k), (uint64_t)A.rows);
        double slope = slope_of(&A, i, expected, &unused);
        for (int64_t j = 0; j < A.columns; j++)
            expected[j] -= 0.01 * (slope * entry(&A, i, j) + 0.1 * expected[j]);
    }
    for (int64_t j = 0; j < A.columns; j++)
        expect("sgd", w[j], expected[j], 1e-11);
}

/* With a constant y, a learner must predict it from the second row on. */
static void check_learner(void)
{
    double columns[6 * 40] = {0}, totals[FG_TOTALS + FG_INTERCEPT_FIELDS] = {0}, margins[3];
    fg_problem batch = {matrix(0, 3, WIDEST), (double[]){7, 7, 7}, .outputs = 1, .intercept = true};
    fg_learn(&batch, &(fg_learner_state){true, columns, totals, 40}, margins);
    expect("learner", margins[0] + margins[1] + margins[2], 14, 0);
}

/* Of `count` scores that lie `stride` apart. */
static double auc_by_pairs(const double *scores, int64_t count, int64_t stride, const double *weights)
{
    double wins = 0, totals[2] = {0};
    for (int64_t i = 0; i < count; i++) {
        totals[labels[i]] += weights ? weights[i] : 1;
        for (int64_t j = 0; labels[i] && j < count; j++)
            if (!labels[j])
                wins += (weights ? weights[i] * weights[j] : 1) *
                        ((scores[i * stride] > scores[j * stride]) + (scores[i * stride] == scores[j * stride]) / 2.);
    }
    return wins / (totals[0] * totals[1]);
}

static void check_columns(const double *values)
{
    double auc[WIDEST];
    fg_columns table = {{{.rows = 1001, .step = 8, .values = {(const char *)values, 8 * WIDEST, FG_FLOAT64}}},
                        WIDEST,
                        labels,
                        .ties = 0.5,
                        .auc = auc};
    fg_rank_columns(&table);
    for (int64_t j = 0; j < WIDEST; j++)
        expect("columns", auc[j], auc_by_pairs(values + j, 1001, WIDEST, NULL), 0);
}

static void check_auc(int64_t count, bool single, const double *weights, unsigned merges)
{
    fg_sample sample = {count,
                        {single ? (char *)singles : (char *)X, single ? 4 : 8, single ? FG_FLOAT32 : FG_FLOAT64},
                        {(char *)labels, 1, FG_UINT8},
                        .weights = weights,
                        .pairs_only = true,
                        .merges = merges};
    fg_ranking ranking;
    fg_rank(&ranking, &sample);
    fg_release(&ranking.arena);
    expect("auc", fg_auc(&ranking.pairs, 0.5), auc_by_pairs(X, count, 1, weights), 0);
}

static void *check_all(void *weights)
{
    for (int form = 0; form < 4; form++) {
        for (int64_t columns = 1; columns <= WIDEST; columns++)
            check_pass(matrix(form, 50 + columns, columns), columns % 2);
        check_pass(matrix(form, ROWS, WIDEST), false);
        check_pass(matrix(form, 13, WIDEST), true);
        check_softmax(matrix(form, 1001, WIDEST), 3 + form % 3);
        if (form != 1)
            check_sgd(matrix(form, ROWS, WIDEST));
        check_auc(99, form % 2, form / 2 ? weights : NULL, 0);
        check_auc(ROWS, form % 2, form / 2 ? weights : NULL, 0);
    }
    for (int single = 0; single < 2; single++)
        check_auc(ROWS, single, NULL, FG_MERGE_NEGATIVES);
    check_learner();
    check_columns(X);
    check_columns(counts);
    return NULL;
}

#define SORT(bits)                                                                                                     \
    static int compare##bits(const void *a, const void *b)                                                             \
    {                                                                                                                  \
        return (*(const uint##bits##_t *)a > *(const uint##bits##_t *)b) -                                             \
               (*(const uint##bits##_t *)a < *(const uint##bits##_t *)b);                                              \
    }                                                                                                                  \
    static int sort##bits(void *values, intptr_t count, void *unused)                                                  \
    {                                                                                                                  \
        qsort(values, (size_t)count, bits / 8, compare##bits);                                                         \
        return unused != NULL;                                                                                         \
    }

SORT(32)
SORT(64)

int main(void)
{
    static double weights[ROWS];
    for (int64_t i = 0; i < ROWS * WIDEST; i++) {
        X[i] = singles[i] = (float)((double)fg_below(fg_random(1, (uint64_t)i), 1 << 16) / (1 << 15) - 1);
        counts[i] = floor(5 * X[i] + 5);
        indices[i] = (int32_t)(i % WIDEST);
    }
    for (int64_t i = 0; i < ROWS; i++) {
        y[i] = X[i] > 0;
        labels[i] = i % 331 == 0;
        weights[i] = (double)(1 + i % 3);
        indptr[i + 1] = (int32_t)((i + 1) * WIDEST);
    }
    fg_set_sorts((void *)sort32, (void *)sort64);
    fastgd_set_num_threads(4);
    for (int isa = 0; isa < fg_isa_count(); isa++) {
        fg_set_isa(isa);
        check_all(weights);
        pthread_t callers[CALLERS];
        for (int i = 0; i < CALLERS; i++)
            pthread_create(&callers[i], NULL, check_all, weights);
        for (int i = 0; i < CALLERS; i++)
            pthread_join(callers[i], NULL);
    }
    printf("%d passed, %d failed\n", passed, failed);
    return failed != 0;
}
