/* What the bindings are made from. */

#include <rdma/fabric.h>
#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>

/* The 2.x headers put this field into a nameless union, which has another path in Rust. */
static inline enum fi_progress *data_progress_of(struct fi_domain_attr *domain)
{
    return &domain->data_progress;
}
