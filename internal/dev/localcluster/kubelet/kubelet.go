// Package kubelet stands in for the scheduler and the kubelet of a one-node
// cluster. It runs nothing: it binds pods, writes the status that a real pod
// would reach, serves made-up logs and finishes deletions. Pods get no IP.
//
// Words in a container's image, command or arguments choose what it plays:
//
//	(none)          runs and is ready; in a pod that is not always restarted, exits 0
//	never-ready     stays pending
//	unschedulable   the pod is never bound
//	missing-image   cannot pull its image
//	failing-probe   runs but is not ready
//	crash-loop      as "exit 1"
//	exit N          fails the pod under restartPolicy Never, else crash-loops
//	sleep N         takes N seconds to exit, or to become ready if it does not exit
//	echo TEXT       logs TEXT, up to the next ";" or "&"
package kubelet

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

// NodeName is the name of the cluster's only node.
const NodeName = "local"

const workers = 8

type kubelet struct {
	core  coreclient.CoreV1Interface
	pods  cache.Store
	queue workqueue.TypedRateLimitingInterface[string]
}

// Start registers the node and looks after its pods until stop is called. ctx
// bounds the start only.
func Start(ctx context.Context, config *rest.Config, serving tls.Certificate) (stop func(), err error) {
	config = rest.CopyConfig(config)
	config.UserAgent = "kubelet"
	config.WarningHandler = rest.NoWarnings{}
	core, err := coreclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{serving}, MinVersion: tls.VersionTLS12})
	if err != nil {
		return nil, err
	}
	if _, err := core.Nodes().Create(ctx, node(listener.Addr().(*net.TCPAddr).Port), metav1.CreateOptions{}); err != nil {
		_ = listener.Close()
		return nil, fmt.Errorf("register the node: %w", err)
	}

	k := &kubelet{
		core:  core,
		queue: workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](10*time.Millisecond, 2*time.Second)),
	}
	enqueue := func(pod any) {
		if key, err := cache.MetaNamespaceKeyFunc(pod); err == nil {
			k.queue.Add(key)
		}
	}
	var informer cache.Controller
	k.pods, informer = cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(core.RESTClient(), "pods", metav1.NamespaceAll, fields.Everything()),
		ObjectType:    &corev1.Pod{},
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: enqueue, UpdateFunc: func(_, pod any) { enqueue(pod) }},
	})
	mux := http.NewServeMux()
	mux.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", k.serveLogs)
	logs := &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}

	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { informer.RunWithContext(ctx) })
	running.Go(func() { _ = logs.Serve(listener) })
	for range workers {
		running.Go(func() { k.work(ctx) })
	}
	return func() {
		cancel()
		k.queue.ShutDown()
		_ = logs.Close()
		running.Wait()
	}, nil
}

func (k *kubelet) work(ctx context.Context) {
	for {
		key, shutdown := k.queue.Get()
		if shutdown {
			return
		}
		if err := k.sync(ctx, key); err != nil && !apierrors.IsNotFound(err) {
			k.queue.AddRateLimited(key)
		} else {
			k.queue.Forget(key)
		}
		k.queue.Done(key)
	}
}

// sync takes a pod one step on. Its own write brings the pod back for the next.
func (k *kubelet) sync(ctx context.Context, key string) error {
	item, found, err := k.pods.GetByKey(key)
	if err != nil || !found {
		return err
	}
	pod := item.(*corev1.Pod)
	if pod.Spec.NodeName != "" && pod.Spec.NodeName != NodeName {
		return nil
	}
	pods := k.core.Pods(pod.Namespace)
	if pod.Spec.NodeName == "" && !says(pod, "unschedulable") {
		if pod.DeletionTimestamp != nil || len(pod.Spec.SchedulingGates) > 0 {
			return nil
		}
		return pods.Bind(ctx, &corev1.Binding{
			ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID},
			Target:     corev1.ObjectReference{Kind: "Node", Name: NodeName},
		}, metav1.CreateOptions{})
	}

	next := play(pod, time.Now())
	if next.again > 0 {
		k.queue.AddAfter(key, next.again)
	}
	if !equality.Semantic.DeepEqual(next.status, pod.Status) {
		// Events go first, so that whoever sees the status finds its reason.
		for _, w := range next.warnings {
			if _, err := k.core.Events(pod.Namespace).Create(ctx, w.event(pod), metav1.CreateOptions{}); err != nil && !ignorable(err) {
				return err
			}
		}
		pod = pod.DeepCopy()
		pod.Status = next.status
		_, err := pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
		return err
	}
	if grace := pod.DeletionGracePeriodSeconds; grace != nil && *grace > 0 {
		return pods.Delete(ctx, pod.Name, metav1.DeleteOptions{
			GracePeriodSeconds: new(int64),
			Preconditions:      metav1.NewUIDPreconditions(string(pod.UID)),
		})
	}
	return nil
}

// ignorable reports an event that was already sent, or whose namespace is going.
func ignorable(err error) bool {
	return apierrors.IsAlreadyExists(err) || apierrors.IsForbidden(err)
}
