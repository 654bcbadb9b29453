// Command embed deploys a folder of manifests as an app, through a stage of its own.
//
//	embed NAMESPACE FOLDER
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"k8s.io/client-go/tools/clientcmd"

	"davit.dev/davit/builtin"
	"davit.dev/davit/builtin/manifest"
	"davit.dev/davit/engine"
	"davit.dev/davit/pipeline"
)

func main() {
	ctx := context.Background()
	objects, _, err := manifest.Read(ctx, nil, os.Args[2])
	check(err)
	rules, objects, _, err := builtin.Load(objects)
	check(err)
	stages := must(rules.Pipeline(builtin.Options{}))
	stages.Transform = append(stages.Transform, pipeline.TransformFunc("team label", func(obj *pipeline.Object) (*pipeline.Object, error) {
		return obj.With(pipeline.Path{"metadata", "labels", "team"}, "payments"), nil
	}))

	config := must(clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG")))
	client := must(engine.New(config, engine.Options{OnEvent: func(event engine.Event) {
		if event.Type == engine.EventDone {
			fmt.Println(event.Change.Op, event.Change.ID)
		}
	}}))
	plan, err := client.Plan(ctx, engine.Deploy{
		Target: engine.Target{App: "shop", Namespace: os.Args[1]}, Objects: objects, Pipeline: stages, Rules: rules.Documents(),
	})
	if taken, ok := errors.AsType[*engine.OwnershipError](err); ok {
		log.Fatalf("%s belongs to %s", taken.Conflicts[0].Object.ID(), taken.Conflicts[0].Owner.Name)
	}
	check(err)
	fmt.Println(plan.Summary().Ops())
	must(client.Apply(ctx, plan, engine.ApplyOptions{}))
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
