package simulate

import (
	"math"
	"reflect"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"
	apiservice "k8s.io/kubernetes/pkg/api/service"
	"k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/capabilities"
	servicestorage "k8s.io/kubernetes/pkg/registry/core/service/storage"
)

// ValidationError is the error for an object that is invalid whatever admission is configured.
type ValidationError struct{ *apierrors.StatusError }

// runStrategy prepares and validates the object of r with upstream's strategy for its kind.
func runStrategy(r *apiRequest) error {
	strategy, object, old := r.kind.strategy, r.GetObject(), r.GetOldObject()
	if strategy == nil {
		return nil
	}
	// This is a flag of the API server, which every distribution sets. Only the first call counts.
	capabilities.Initialize(capabilities.Capabilities{AllowPrivileged: true})
	if service, isService := object.(*core.Service); isService {
		oldService, _ := old.(*core.Service)
		prepareService(service, oldService)
	}
	var failures field.ErrorList
	if old == nil {
		if err := rest.BeforeCreate(strategy, r.ctx, object); !apierrors.IsInvalid(err) {
			return err
		}
		failures = rest.ValidateCreate(r.ctx, object, strategy)
	} else {
		if err := rest.BeforeUpdate(strategy, r.ctx, object, old); !apierrors.IsInvalid(err) {
			return err
		}
		// The real server accepted the old object, so its faults come from a version or a gate that differs from ours.
		accepted := rest.ValidateUpdate(r.ctx, old.DeepCopyObject(), old, strategy)
		failures = slices.DeleteFunc(rest.ValidateUpdate(r.ctx, object, old, strategy), func(failure *field.Error) bool {
			return slices.ContainsFunc(accepted, func(other *field.Error) bool { return other.Field == failure.Field && other.Type == failure.Type })
		})
	}
	if len(failures) == 0 {
		return nil
	}
	return newValidationError(r.kind.gvk.GroupKind(), r.GetName(), failures)
}

func newValidationError(kind schema.GroupKind, name string, failures field.ErrorList) error {
	for _, failure := range failures {
		redactValue(failure)
	}
	return &ValidationError{apierrors.NewInvalid(kind, name, failures)}
}

// serviceNormalizer is the accessor that the fork adds to the storage of Services. old may be nil.
type serviceNormalizer interface {
	TraceNormalize(service, old *core.Service)
}

// prepareService does what the storage does before validation. No IP or port is allocated, so no conflict is found.
func prepareService(service, old *core.Service) {
	any(&servicestorage.REST{}).(serviceNormalizer).TraceNormalize(service, old)
	if apiservice.NeedsHealthCheck(service) && service.Spec.HealthCheckNodePort == 0 {
		service.Spec.HealthCheckNodePort = math.MaxUint16
	}
}

var sensitiveField = regexp.MustCompile(`\.(args|command|value)(\[|$)|^(data|stringData)\b`)

// redactValue keeps env values and args out of failure. Upstream quotes entire templates, and diffs of pod specs.
func redactValue(failure *field.Error) {
	failure.Detail, _, _ = strings.Cut(failure.Detail, "\n")
	switch reflect.Indirect(reflect.ValueOf(failure.BadValue)).Kind() {
	case reflect.Struct, reflect.Slice, reflect.Map:
		failure.BadValue = field.OmitValueType{}
	default:
		if sensitiveField.MatchString(failure.Field) {
			failure.BadValue = field.OmitValueType{}
		}
	}
}
