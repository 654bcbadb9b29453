package revision

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/davit/engine/internal/kube"
	"davit.dev/davit/pipeline"
)

// Store is the revisions of one app, as they were when it was opened. Write to
// it only while holding the app's lock.
type Store struct {
	History

	client         *kube.Client
	namespace, app string
	entries        []entry
}

// Open lists the revisions of the app with that id, in one request.
func Open(ctx context.Context, client *kube.Client, namespace, app string) (*Store, error) {
	query := kube.Query{Resource: secrets, Namespace: namespace, Labels: AppLabel + "=" + app}
	list, err := client.List(ctx, query, kube.ListOptions{MetadataOnly: true})
	if err != nil {
		return nil, fmt.Errorf("list revisions: %w", err)
	}
	s := &Store{client: client, namespace: namespace, app: app}
	for _, secret := range list.Items {
		e, err := entryOf(app, secret)
		if err != nil {
			return nil, err
		}
		s.entries = append(s.entries, e)
		if e.header != nil {
			s.History = append(s.History, *e.header)
		}
	}
	slices.SortFunc(s.History, func(a, b Header) int { return a.Number - b.Number })
	return s, nil
}

// Read returns a revision's content.
func (s *Store) Read(ctx context.Context, h Header) (*Content, error) {
	packed, err := s.readPacked(ctx, h)
	if err != nil {
		return nil, err
	}
	content, err := decode(packed, fmt.Sprintf("revision %d", h.Number))
	if err != nil {
		return nil, damagedError{h.Number, err}
	}
	return content, nil
}

// AdoptedSince returns the objects that a revision and the later ones list as adopted.
func (s *Store) AdoptedSince(ctx context.Context, number int) (map[pipeline.ID]bool, error) {
	adopted := map[pipeline.ID]bool{}
	for _, h := range s.History {
		if h.Number < number || !h.Adopts {
			continue
		}
		content, err := s.Read(ctx, h)
		if errors.As(err, &damagedError{}) {
			continue // It must not block the way to a sound revision.
		}
		if err != nil {
			return nil, err
		}
		for _, id := range content.Adopted {
			adopted[id] = true
		}
	}
	return adopted, nil
}

type damagedError struct {
	number int
	cause  error
}

func (e damagedError) Error() string {
	return fmt.Sprintf("revision %d is damaged: %v; use another revision, or deploy from the files", e.number, e.cause)
}

func (s *Store) readPacked(ctx context.Context, h Header) ([]byte, error) {
	var packed []byte
	for part := range h.Parts {
		name := secretName(s.app, h, part)
		secret, err := s.client.Get(ctx, secrets, s.namespace, name)
		if err != nil {
			return nil, fmt.Errorf("read revision %d: %w", h.Number, err)
		}
		if secret == nil {
			return nil, damagedError{h.Number, fmt.Errorf("Secret %s is missing", name)}
		}
		chunk, err := dataOf(secret)
		if err != nil {
			return nil, damagedError{h.Number, errUnreadable}
		}
		packed = append(packed, chunk...)
	}
	if digest(packed) != h.SHA256 {
		return nil, damagedError{h.Number, errors.New("its data does not match its digest")}
	}
	return packed, nil
}

// Add stores a new revision, given its encoded content, and returns its number.
func (s *Store) Add(ctx context.Context, h Header, packed []byte) (int, error) {
	h.Number = 1
	for _, e := range s.entries {
		h.Number = max(h.Number, e.number+1)
	}
	if err := s.write(ctx, h, packed); err != nil {
		return 0, err
	}
	s.History = append(s.History, h)
	return h.Number, nil
}

func (s *Store) write(ctx context.Context, h Header, packed []byte) error {
	parts, err := split(s.namespace, s.app, h, packed)
	if err != nil {
		return err
	}
	for i, part := range slices.Backward(parts) {
		if _, err := s.client.Create(ctx, secrets, part); err != nil && (i == 0 || !apierrors.IsAlreadyExists(err)) {
			return fmt.Errorf("write revision %d: %w", h.Number, err)
		}
	}
	return nil
}

// Trim deletes all but the last Keep revisions, and the remains of unfinished ones.
func (s *Store) Trim(ctx context.Context) error {
	if len(s.History) == 0 {
		return nil
	}
	keep := s.kept()
	return s.delete(ctx, slices.DeleteFunc(slices.Clone(s.entries), func(e entry) bool { return keep[e.number] }))
}

// Clear deletes every revision.
func (s *Store) Clear(ctx context.Context) error { return s.delete(ctx, s.entries) }

// delete takes the headers first, so that no revision is listed without its parts.
func (s *Store) delete(ctx context.Context, entries []entry) error {
	for _, headers := range []bool{true, false} {
		var group errgroup.Group
		group.SetLimit(Keep)
		for _, e := range entries {
			if (e.header != nil) == headers {
				group.Go(func() error {
					_, err := s.client.Delete(ctx, secrets, s.namespace, e.name, kube.Preconditions{UID: e.uid})
					return err
				})
			}
		}
		if err := group.Wait(); err != nil {
			return fmt.Errorf("delete revisions: %w", err)
		}
	}
	return nil
}

// CopyTo stores the revisions in another namespace too; repeating it is safe.
// Secrets that a revision held only for being in its own namespace are withheld
// from the copy. Damaged revisions are not copied.
func (s *Store) CopyTo(ctx context.Context, namespace string) error {
	target, err := Open(ctx, s.client, namespace, s.app)
	if err != nil {
		return err
	}
	for _, h := range s.History {
		if _, err := target.Find(h.Number); err == nil {
			continue
		}
		content, err := s.Read(ctx, h)
		if errors.As(err, &damagedError{}) {
			continue
		}
		if err != nil {
			return err
		}
		if !content.AllSecrets {
			content = content.Withhold(namespace)
		}
		packed, err := content.Encode()
		if err != nil {
			return err
		}
		if err := target.write(ctx, h, packed); err != nil {
			return err
		}
	}
	return nil
}
