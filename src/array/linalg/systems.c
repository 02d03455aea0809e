/* Square systems: LU, Cholesky and triangular solves, inverses and determinants. */
#include "array/linalg/sides.h"
#include "array/tape/tape.h"

#include <math.h>
#include <tilewright/creation.h>

/* No part of a product overflows or underflows in float64 if its logarithms add up to less. */
#define SAFE_LOGARITHM 700.0

typedef struct factors {
    tw_array lu;
    tw_array pivots; /* as the primitives have them */
    tw_array statuses;
} factors;

static bool admit_with(tw_job *job, tw_solve_with with)
{
    return (unsigned)with <= TW_SOLVE_ADJOINT ||
           tw_job_fail(job, TW_ERROR_VALUE, "%d is not a tw_solve_with", (int)with);
}

static bool admit_statuses(tw_job *job, const tw_array *a, const tw_array *statuses)
{
    return tw_job_admit_out(job, statuses, TW_I32, a->rank - 2, a->shape);
}

/* Also solves for `x` in place, unless that is NULL. A matrix that is not finite is a failure if
   the caller may wait, and otherwise shows in its status. */
static factors factor(tw_job *job, const tw_array *a, const tw_array *x, bool may_wait)
{
    factors f = {tw_job_copy(job, a), .statuses = tw_job_numbers(job, a, TW_I32)};
    f.pivots = tw_job_vectors(job, a, TW_I64, tw_rows_of(a));
    tw_solver_request request = {x ? TW_SOLVE : TW_FACTOR_LU, .a = &f.lu, .b = x,
                                 .pivots = &f.pivots, .statuses = &f.statuses};
    if (may_wait) {
        tw_job_demand_finite(job, &f.lu);
        tw_job_run(job, request);
        return f;
    }
    tw_array before = tw_job_judge_elements(job, &f.lu);
    tw_job_run(job, request);
    tw_job_assign(job, &f.statuses,
                  TW_APPLY(TW_ARRAY_WHERE, tw_of(&before), tw_of(&before), tw_of(&f.statuses)));
    return f;
}

static void solve_factored(tw_job *job, const tw_sides *sides, const factors *f, tw_solve_with with,
                           const tw_array *x)
{
    tw_array lu = tw_sides_pair_matrices(job, sides, &f->lu);
    tw_array pivots = tw_sides_pair_vectors(job, sides, &f->pivots);
    tw_job_run(job,
               (tw_solver_request){TW_SOLVE_LU, .a = &lu, .b = x, .pivots = &pivots, .with = with});
}

static void give_solutions(tw_job *job, const tw_sides *sides, const tw_array *x,
                           const tw_array *found, const tw_array *statuses)
{
    if (statuses) {
        tw_array has_failed = tw_view_padded(found, 2, 0);
        tw_job_assign(job, x,
                      TW_APPLY(TW_ARRAY_WHERE, tw_of(&has_failed), tw_of_real(NAN), tw_of(x)));
        tw_job_assign(job, statuses, tw_of(found));
    } else {
        tw_job_demand_success(job, found, TW_DEFECT_SINGULAR);
    }
    tw_sides_give(job, sides, x);
}

static tw_status solve(tw_job *job, const tw_array *a, const tw_array *b, const tw_array *statuses)
{
    tw_tape *tape = tw_tape_waiting();
    if (tape && (tw_tape_traces(tape, a) || tw_tape_traces(tape, b)))
        return tw_tape_solve(tape, a, b, statuses, (tw_output){job->results[0], job->outs[0]});
    tw_sides sides;
    if (tw_job_start_solver(job, a, TW_JOB_TAKES_SQUARES) && tw_sides_admit(job, a, b, &sides) &&
        admit_statuses(job, a, statuses)) {
        tw_array x = tw_job_copy(job, &sides.b);
        factors f = factor(job, a, sides.is_paired ? &x : NULL, !statuses);
        if (!sides.is_paired)
            solve_factored(job, &sides, &f, TW_SOLVE_PLAIN, &x);
        give_solutions(job, &sides, &x, &f.statuses, statuses);
    }
    return tw_job_finish(job);
}

tw_status tw_linalg_solve(const tw_array *a, const tw_array *b, const tw_array *statuses,
                          tw_array **result)
{
    return solve(&(tw_job){"solve", .results = {result}}, a, b, statuses);
}

tw_status tw_linalg_solve_into(const tw_array *a, const tw_array *b, const tw_array *statuses,
                               const tw_array *out)
{
    return solve(&(tw_job){"solve", .outs = {out}}, a, b, statuses);
}

/* Copying one is quicker than working out each element of many. */
static tw_array make_identities(tw_job *job, const tw_array *a)
{
    tw_array first = {.rank = 2, .shape = {tw_rows_of(a), tw_rows_of(a)}};
    tw_array identity = tw_job_matrices(job, &first, tw_rows_of(a), tw_rows_of(a));
    TW_JOB_DO(job, tw_array_eye_into(0, &identity));
    (void)tw_view_broadcast(&identity, a->rank, a->shape);
    return a->rank == 2 ? identity : tw_job_copy(job, &identity);
}

tw_status tw_linalg_inv(const tw_array *a, tw_array **result)
{
    tw_job job = {"inv", .results = {result}};
    if (tw_job_start_solver(&job, a, TW_JOB_TAKES_SQUARES)) {
        tw_array x = make_identities(&job, a);
        factors f = factor(&job, a, &x, true);
        tw_job_demand_success(&job, &f.statuses, TW_DEFECT_SINGULAR);
        tw_job_give(&job, 0, &x);
    }
    return tw_job_finish(&job);
}

/* ---- Kept LU factors ---- */

static tw_status lu_factor(tw_job *job, const tw_array *a, const tw_array *statuses)
{
    if (tw_job_start_solver(job, a, TW_JOB_TAKES_SQUARES) && admit_statuses(job, a, statuses) &&
        tw_job_admit_out(job, job->outs[0], job->dtype, a->rank, a->shape) &&
        tw_job_admit_out(job, job->outs[1], TW_I32, a->rank - 1, a->shape)) {
        factors f = factor(job, a, NULL, !statuses);
        tw_array pivots = tw_job_like(job, &f.pivots, TW_I32);
        tw_job_assign(job, &pivots, TW_APPLY(TW_ARRAY_SUBTRACT, tw_of(&f.pivots), tw_of_int(1)));
        if (statuses)
            tw_job_assign(job, statuses, tw_of(&f.statuses));
        else
            tw_job_demand_success(job, &f.statuses, TW_DEFECT_SINGULAR);
        tw_job_give(job, 0, &f.lu);
        tw_job_give(job, 1, &pivots);
    }
    return tw_job_finish(job);
}

tw_status tw_linalg_lu_factor(const tw_array *a, const tw_array *statuses, tw_array **lu,
                              tw_array **pivots)
{
    return lu_factor(&(tw_job){"lu_factor", .results = {lu, pivots}}, a, statuses);
}

tw_status tw_linalg_lu_factor_into(const tw_array *a, const tw_array *statuses, const tw_array *lu,
                                   const tw_array *pivots)
{
    return lu_factor(&(tw_job){"lu_factor", .outs = {lu, pivots}}, a, statuses);
}

static bool admit_pivots(tw_job *job, const tw_array *lu, const tw_array *pivots)
{
    if (!tw_job_admit(job, pivots))
        return false;
    if (pivots->dtype != TW_I32 && pivots->dtype != TW_I64)
        return tw_job_fail(job, TW_ERROR_TYPE, "pivots are int32 or int64, not %s",
                           tw_dtype_long_name(pivots->dtype));
    return tw_shapes_equal(pivots->rank, pivots->shape, lu->rank - 1, lu->shape) ||
           tw_job_fail(
               job, TW_ERROR_VALUE, "the factors have the shape %s, so the pivots need %s, not %s",
               TW_SHAPE_OF(lu), tw_shape_spell(lu->rank - 1, lu->shape).text, TW_SHAPE_OF(pivots));
}

/* A pivot that is out of range is brought into it, so that the solve is safe before anyone has
   looked at the statuses. */
static factors take_factors(tw_job *job, const tw_array *lu, const tw_array *pivots)
{
    factors f = {tw_job_borrow(job, lu), .statuses = tw_job_judge_diagonal(job, lu)};
    f.pivots = tw_job_like(job, pivots, TW_I64);
    tw_array has_strays = tw_job_numbers(job, lu, TW_BOOL);
    tw_expression safe =
        TW_APPLY(TW_ARRAY_CLIP, tw_of(pivots), tw_of_int(0), tw_of_int(tw_rows_of(lu) - 1));
    tw_job_assign(job, &f.pivots, TW_APPLY(TW_ARRAY_ADD, safe, tw_of_int(1)));
    tw_job_reduce(job, &has_strays, TW_ARRAY_ANY, TW_APPLY(TW_ARRAY_NOT_EQUAL, safe, tw_of(pivots)),
                  1);
    tw_job_assign(job, &f.statuses,
                  TW_APPLY(TW_ARRAY_WHERE, tw_of(&has_strays), tw_of_int(TW_MATRIX_BAD_PIVOTS),
                           tw_of(&f.statuses)));
    return f;
}

static tw_status lu_solve(tw_job *job, const tw_array *lu, const tw_array *pivots,
                          const tw_array *b, tw_solve_with with, const tw_array *statuses)
{
    tw_sides sides;
    if (tw_job_start_solver(job, lu, TW_JOB_TAKES_SQUARES) && admit_pivots(job, lu, pivots) &&
        admit_with(job, with) && tw_sides_admit(job, lu, b, &sides) &&
        admit_statuses(job, lu, statuses)) {
        factors f = take_factors(job, lu, pivots);
        tw_array x = tw_job_copy(job, &sides.b);
        solve_factored(job, &sides, &f, with, &x);
        give_solutions(job, &sides, &x, &f.statuses, statuses);
    }
    return tw_job_finish(job);
}

tw_status tw_linalg_lu_solve(const tw_array *lu, const tw_array *pivots, const tw_array *b,
                             tw_solve_with with, const tw_array *statuses, tw_array **result)
{
    return lu_solve(&(tw_job){"lu_solve", .results = {result}}, lu, pivots, b, with, statuses);
}

tw_status tw_linalg_lu_solve_into(const tw_array *lu, const tw_array *pivots, const tw_array *b,
                                  tw_solve_with with, const tw_array *statuses, const tw_array *out)
{
    return lu_solve(&(tw_job){"lu_solve", .outs = {out}}, lu, pivots, b, with, statuses);
}

/* ---- Determinants, which are worked out in double precision ---- */

/* For each matrix, the numbers whose product is its determinant. */
static tw_array find_terms(tw_job *job, const tw_array *a)
{
    int64_t n = tw_rows_of(a);
    tw_dtype wide = tw_dtype_kind_of(job->dtype) == TW_KIND_COMPLEX ? TW_C128 : TW_F64;
    factors f = factor(job, a, NULL, true);
    tw_array terms = tw_job_vectors(job, a, wide, n);
    tw_array diagonal = tw_view_diagonal(&f.lu, 0);
    tw_array rows = tw_view_ramp(job->device, 1, &n);
    tw_array is_singular = tw_view_padded(&f.statuses, 1, 0);
    tw_expression is_swapped = TW_APPLY(TW_ARRAY_NOT_EQUAL, tw_of(&f.pivots),
                                        TW_APPLY(TW_ARRAY_ADD, tw_of(&rows), tw_of_int(1)));
    tw_expression term = TW_APPLY(TW_ARRAY_WHERE, is_swapped,
                                  TW_APPLY(TW_ARRAY_NEGATIVE, tw_of(&diagonal)), tw_of(&diagonal));
    tw_job_assign(job, &terms, TW_APPLY(TW_ARRAY_WHERE, tw_of(&is_singular), tw_of_int(0), term));
    return terms;
}

static tw_array fold_terms(tw_job *job, const tw_array *a, tw_dtype dtype, tw_operation operation,
                           tw_expression terms)
{
    tw_array result = tw_job_numbers(job, a, dtype);
    tw_job_reduce(job, &result, operation, terms, 1);
    return result;
}

/* Whether every term is so near 1 that no product of them can leave the range. */
static bool are_tame(tw_job *job, const tw_array *terms)
{
    double most = exp(SAFE_LOGARITHM / fmax((double)tw_columns_of(terms), 1));
    tw_expression size = TW_APPLY(TW_ARRAY_ABS, tw_of(terms));
    tw_expression tamed = TW_APPLY(TW_ARRAY_CLIP, size, tw_of_real(1 / most), tw_of_real(most));
    return tw_job_are_all(job, TW_APPLY(TW_ARRAY_EQUAL, size, tamed));
}

/* The plain product is the more accurate, so logarithms serve only where it could go wrong. */
static void redo_by_logarithms(tw_job *job, const tw_array *a, const tw_array *terms,
                               const tw_array *products)
{
    tw_expression logarithms = TW_APPLY(TW_ARRAY_LOG, TW_APPLY(TW_ARRAY_ABS, tw_of(terms)));
    tw_array sign =
        fold_terms(job, a, terms->dtype, TW_ARRAY_PROD, TW_APPLY(TW_ARRAY_SIGN, tw_of(terms)));
    tw_array sum = fold_terms(job, a, TW_F64, TW_ARRAY_SUM, logarithms);
    tw_array reach = fold_terms(job, a, TW_F64, TW_ARRAY_SUM, TW_APPLY(TW_ARRAY_ABS, logarithms));
    tw_expression is_safe = TW_APPLY(TW_ARRAY_LESS, tw_of(&reach), tw_of_real(SAFE_LOGARITHM));
    tw_expression redone =
        TW_APPLY(TW_ARRAY_MULTIPLY, tw_of(&sign), TW_APPLY(TW_ARRAY_EXP, tw_of(&sum)));
    tw_job_assign(job, products, TW_APPLY(TW_ARRAY_WHERE, is_safe, tw_of(products), redone));
}

tw_status tw_linalg_det(const tw_array *a, tw_array **result)
{
    tw_job job = {"det", .results = {result}};
    if (tw_job_start_solver(&job, a, TW_JOB_TAKES_SQUARES)) {
        tw_array terms = find_terms(&job, a);
        tw_array products = fold_terms(&job, a, job.dtype, TW_ARRAY_PROD, tw_of(&terms));
        if (!are_tame(&job, &terms))
            redo_by_logarithms(&job, a, &terms, &products);
        tw_job_give(&job, 0, &products);
    }
    return tw_job_finish(&job);
}

tw_status tw_linalg_slogdet(const tw_array *a, tw_array **sign, tw_array **log_magnitude)
{
    tw_job job = {"slogdet", .results = {sign, log_magnitude}};
    if (tw_job_start_solver(&job, a, TW_JOB_TAKES_SQUARES)) {
        tw_array terms = find_terms(&job, a);
        tw_array signs =
            fold_terms(&job, a, job.dtype, TW_ARRAY_PROD, TW_APPLY(TW_ARRAY_SIGN, tw_of(&terms)));
        tw_array sums = fold_terms(&job, a, tw_dtype_part(job.dtype), TW_ARRAY_SUM,
                                   TW_APPLY(TW_ARRAY_LOG, TW_APPLY(TW_ARRAY_ABS, tw_of(&terms))));
        tw_job_give(&job, 0, &signs);
        tw_job_give(&job, 1, &sums);
    }
    return tw_job_finish(&job);
}

/* ---- Triangles ---- */

tw_status tw_linalg_cholesky(const tw_array *a, bool is_upper, tw_array **result)
{
    tw_job job = {"cholesky", .results = {result}};
    if (tw_job_start_solver(&job, a, TW_JOB_TAKES_SQUARES)) {
        tw_array triangle = tw_job_copy_triangle(&job, a, is_upper);
        tw_array statuses = tw_job_numbers(&job, a, TW_I32);
        tw_job_demand_finite(&job, &triangle);
        tw_job_run(&job, (tw_solver_request){TW_FACTOR_CHOLESKY, .a = &triangle,
                                             .statuses = &statuses, .is_upper = is_upper});
        tw_job_demand_success(&job, &statuses, TW_DEFECT_INDEFINITE);
        tw_job_give(&job, 0, &triangle);
    }
    return tw_job_finish(&job);
}

tw_status tw_linalg_cho_solve(const tw_array *factor, bool is_upper, const tw_array *b,
                              tw_array **result)
{
    tw_job job = {"cho_solve", .results = {result}};
    tw_sides sides;
    if (tw_job_start_solver(&job, factor, TW_JOB_TAKES_SQUARES) &&
        tw_sides_admit(&job, factor, b, &sides)) {
        tw_array statuses = tw_job_judge_diagonal(&job, factor);
        tw_array packed = tw_job_borrow(&job, factor);
        tw_array paired = tw_sides_pair_matrices(&job, &sides, &packed);
        tw_array x = tw_job_copy(&job, &sides.b);
        tw_job_run(&job, (tw_solver_request){TW_SOLVE_CHOLESKY, .a = &paired, .b = &x,
                                             .is_upper = is_upper});
        give_solutions(&job, &sides, &x, &statuses, NULL);
    }
    return tw_job_finish(&job);
}

tw_status tw_linalg_solve_triangular(const tw_array *a, bool is_upper, bool has_unit_diagonal,
                                     const tw_array *b, tw_solve_with with, tw_array **result)
{
    tw_job job = {"solve_triangular", .results = {result}};
    tw_sides sides;
    if (tw_job_start_solver(&job, a, TW_JOB_TAKES_SQUARES) && admit_with(&job, with) &&
        tw_sides_admit(&job, a, b, &sides)) {
        tw_array turned = is_upper ? *a : tw_view_transposed(a);
        tw_array upper = tw_job_copy_triangle(&job, &turned, true);
        tw_array diagonal = tw_view_diagonal(&upper, 0);
        if (has_unit_diagonal)
            tw_job_assign(&job, &diagonal, tw_of_int(1));
        if (!is_upper && with == TW_SOLVE_ADJOINT)
            tw_job_assign(&job, &upper, TW_APPLY(TW_ARRAY_CONJ, tw_of(&upper)));
        if (!is_upper)
            with = with == TW_SOLVE_PLAIN ? TW_SOLVE_TRANSPOSE : TW_SOLVE_PLAIN;
        tw_job_demand_finite(&job, &upper);
        tw_array statuses = tw_job_judge_diagonal(&job, &upper);
        tw_array x = tw_job_copy(&job, &sides.b);
        tw_sides_solve_upper(&job, &sides, &upper, with, &x);
        give_solutions(&job, &sides, &x, &statuses, NULL);
    }
    return tw_job_finish(&job);
}
