package cluster

import (
	"context"
	"fmt"
	"io"
	"os"

	"golang.org/x/sync/errgroup"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/schedtrace/schedtrace/internal/report"
)

// maxConfigSize is that of a ConfigMap.
const maxConfigSize = 1 << 20

// profileText is a KubeSchedulerConfiguration that is not yet decoded, since its defaults depend on the gates.
type profileText struct {
	source report.ProfileSource
	from   string
	text   []byte
	// readErr is set instead of text if the cluster has a configuration that could not be read.
	readErr error
}

var (
	openShiftSchedulers = newResource("config.openshift.io", "v1", "schedulers")
	aksConfigurations   = newResource("aks.azure.com", "v1alpha1", "schedulerconfigurations")
)

func (s *server) findProfile(ctx context.Context, path string) (profileText, error) {
	if path != "" {
		return readProfileFile(path)
	}
	var isOpenShift, isAKS bool
	var group errgroup.Group
	group.Go(func() (err error) {
		isOpenShift, err = s.isServed(ctx, openShiftSchedulers)
		return err
	})
	group.Go(func() (err error) {
		isAKS, err = s.isServed(ctx, aksConfigurations)
		return err
	})
	switch err := group.Wait(); {
	case err != nil:
		return profileText{}, err
	case isOpenShift:
		return s.readOpenShiftProfile(ctx), nil
	case isAKS:
		return s.readAKSProfile(ctx), nil
	}
	return profileText{source: report.DefaultProfile}, nil
}

func readProfileFile(path string) (profileText, error) {
	file, err := os.Open(path)
	if err != nil {
		return profileText{}, fmt.Errorf("the scheduler's configuration: %w", err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxConfigSize+1))
	if err != nil {
		return profileText{}, fmt.Errorf("the scheduler's configuration: %w", err)
	}
	if len(text) > maxConfigSize {
		return profileText{}, fmt.Errorf("the scheduler's configuration %s is over 1 MiB", path)
	}
	return profileText{source: report.FileProfile, from: path, text: text}, nil
}

func (s *server) readOpenShiftProfile(ctx context.Context) profileText {
	const namespace = "openshift-kube-scheduler"
	profile := profileText{source: report.OpenShiftProfile, from: "ConfigMap " + namespace + "/config"}
	configMap, err := readJSON[v1.ConfigMap](ctx, s.client.Get().AbsPath("/api/v1/namespaces", namespace, "configmaps/config"))
	profile.text = []byte(configMap.Data["config.yaml"])
	profile.readErr = explainForbidden(err, report.Permission{Verb: "get", Resource: "configmaps", Namespace: namespace})
	return profile
}

func (s *server) readAKSProfile(ctx context.Context) profileText {
	type list struct {
		Items []struct {
			Spec struct{ RawConfig string }
		}
	}
	// A list finds it whether or not it has a namespace.
	request := s.client.Get().AbsPath(pathOf(aksConfigurations.GroupVersion()), aksConfigurations.Resource).Param("fieldSelector", "metadata.name=upstream")
	found, err := readJSON[list](ctx, request)
	profile := profileText{source: report.AKSProfile, from: "SchedulerConfiguration upstream"}
	switch {
	case err != nil:
		profile.readErr = explainForbidden(err, report.Permission{Verb: "list", Resource: aksConfigurations.Resource, Group: aksConfigurations.Group})
	case len(found.Items) == 0:
		return profileText{source: report.DefaultProfile}
	default:
		profile.text = []byte(found.Items[0].Spec.RawConfig)
	}
	return profile
}

func explainForbidden(err error, permission report.Permission) error {
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("you lack the right to %s", permission)
	}
	return err
}
