package cli

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apischema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
)

const completionTimeout = 20 * time.Second

var completedKinds = []string{"cronjob/", "daemonset/", "deployment/", "event/", "job/", "node/", "pod/", "replicaset/", "statefulset/"}

func (o *commonOptions) registerCompletions(command *cobra.Command) {
	completeClusterScoped := func(kind string) cobra.CompletionFunc {
		return func(cmd *cobra.Command, _ []string, toComplete string) ([]string, cobra.ShellCompDirective) {
			return filterByPrefix(o.listNames(cmd.Context(), kind, "", false), toComplete)
		}
	}
	for flag, complete := range map[string]cobra.CompletionFunc{
		"node":      completeClusterScoped("nodes"),
		"namespace": completeClusterScoped("namespaces"),
		"output":    cobra.FixedCompletions([]string{"json", "yaml"}, cobra.ShellCompDirectiveNoFileComp),
		"backend":   cobra.FixedCompletions([]string{"jaeger", "tempo"}, cobra.ShellCompDirectiveNoFileComp),
		"context": func(_ *cobra.Command, _ []string, toComplete string) ([]string, cobra.ShellCompDirective) {
			config, _ := o.configFlags.ToRawKubeConfigLoader().RawConfig()
			return filterByPrefix(slices.Sorted(maps.Keys(config.Contexts)), toComplete)
		},
	} {
		if command.Flag(flag) != nil {
			cobra.CheckErr(command.RegisterFlagCompletionFunc(flag, complete))
		}
	}
}

func (o *commonOptions) completeTarget(cmd *cobra.Command, args []string, toComplete string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	if kind, _, ok := strings.Cut(toComplete, "/"); ok {
		return filterByPrefix(o.listNames(cmd.Context(), kind, kind+"/", !slices.Contains([]string{"no", "node", "nodes"}, kind)), toComplete)
	}
	return filterByPrefix(append(o.listNames(cmd.Context(), "pods", "", true), completedKinds...), toComplete)
}

func filterByPrefix(choices []string, toComplete string) ([]string, cobra.ShellCompDirective) {
	choices = slices.DeleteFunc(choices, func(choice string) bool { return !strings.HasPrefix(choice, toComplete) })
	if len(choices) == 1 && strings.HasSuffix(choices[0], "/") {
		return choices, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}
	return choices, cobra.ShellCompDirectiveNoFileComp
}

// listNames returns prefix+NAME for each object of kind. It returns nil on any error, which a shell could not display.
func (o *commonOptions) listNames(ctx context.Context, kind, prefix string, namespaced bool) (names []string) {
	if o.connect() != nil {
		return nil
	}
	if !namespaced {
		o.namespace = ""
	}
	resource, err := o.getResource(kind)
	if err != nil {
		return nil
	}
	// Unlike the Source, this client fetches only metadata.
	ctx, cancel := context.WithTimeout(ctx, completionTimeout)
	defer cancel()
	list, err := metadata.NewForConfigOrDie(o.restConfig).Resource(resource).Namespace(o.namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil
	}
	for _, item := range list.Items {
		names = append(names, prefix+item.Name)
	}
	return names
}

// getResource accepts every type name that kubectl does, such as deploy and deployments.apps.
func (o *commonOptions) getResource(kind string) (apischema.GroupVersionResource, error) {
	mapper, err := o.source.ToRESTMapper()
	if err != nil {
		return apischema.GroupVersionResource{}, err
	}
	return mapper.ResourceFor(apischema.ParseGroupResource(kind).WithVersion(""))
}
